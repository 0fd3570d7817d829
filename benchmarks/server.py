"""32 clients write and search for a minute. No request may fail, and every acknowledged write must be there."""

import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import httpx

from emberline import Brain
from infra.broker import free_port

from .harness import EMBERLINE
from .lifecycle import sentences

CLIENTS = 32
SECONDS = 60


def client(url: str, key: str, number: int) -> list[tuple[str, int, float, str | None]]:
    """Each request's kind, status and seconds, and the id that it wrote."""
    done, end = [], time.monotonic() + SECONDS
    with httpx.Client(base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=60, trust_env=False) as http:
        for text in sentences(2000, number):
            for kind, body in (("memories", {"text": text}), ("search", {"query": text[:30]})):
                start = time.monotonic()
                response = http.post(f"/{kind}", json=body)
                done.append((kind, response.status_code, time.monotonic() - start, response.json().get("id")))
            if time.monotonic() > end:
                break
    return done


def main() -> None:
    with tempfile.TemporaryDirectory() as store:
        Brain(store, "load").remember("first")
        port = free_port()
        command = [EMBERLINE, "serve", "--port", str(port), "--store", store]
        with (
            subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
            ThreadPoolExecutor(CLIENTS) as pool,
        ):
            try:
                assert server.stdout
                url, key = f"http://127.0.0.1:{port}/v1/brains/load", server.stdout.readline().strip()
                done = [request for run in pool.map(lambda n: client(url, key, n), range(CLIENTS)) for request in run]
            finally:
                server.kill()  # what was acknowledged must not depend on a clean stop
        stored = {memory.id for memory in Brain(store, "load").memories()}
    for kind in ("memories", "search"):
        seconds = [taken for what, _, taken, _ in done if what == kind]
        print(f"{kind}: {len(seconds):,} requests, median {1000 * statistics.median(seconds):.0f} ms")
    failed, lost = sum(status >= 300 for _, status, _, _ in done), {made for *_, made in done if made} - stored
    print(f"failed requests: {failed}; acknowledged writes that are missing: {len(lost)}")
