"""Writing LoCoMo's turns with their vectors: in bulk and one at a time, beside the bare embedder and Mem0."""

import json
import statistics
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from emberline import Brain
from emberline.domain.embedding import Embedder
from emberline.schemas.config import DEFAULT_MODEL

from .harness import peer, timed
from .locomo import conversations

ROUNDS = 3

Memories = list[dict[str, Any]]


def mem0_seconds(name: str, memories: Memories) -> float:
    """For each `add(infer=False)`."""
    with tempfile.TemporaryDirectory() as scratch:
        task = Path(scratch, "task.json")
        task.write_text(json.dumps([(memories, [])]))
        run = peer("locomo_peers.py", name, task)
    return run["adding"] / len(memories) if run else float("nan")


def in_bulk(memories: Memories) -> float:
    with tempfile.TemporaryDirectory() as store:
        return timed(partial(Brain(store, "bulk").remember_many, memories))


def one_by_one(memories: Memories) -> list[float]:
    with tempfile.TemporaryDirectory() as store, Brain(store, "single") as brain:
        brain.create()
        return [timed(partial(brain.remember, memory["text"], user="u")) for memory in memories]


def main() -> None:
    sample, embedder = conversations(), Embedder(DEFAULT_MODEL)
    memories = [{"text": memory["text"], "user": each.name} for each in sample for memory in each.memories]
    texts, first = [memory["text"] for memory in memories], sample[0].memories
    for _ in range(ROUNDS):
        bare, ours = len(texts) / timed(partial(embedder.embed_all, texts)), len(texts) / in_bulk(memories)
        mem0 = 1 / mem0_seconds("mem0", first)
        print(
            f"in bulk: {ours:.0f}/s; {ours / bare:.0%} of the bare embedder's {bare:.0f}/s; "
            f"{ours / mem0:.1f} times Mem0's {mem0:.0f}/s",
            flush=True,
        )
        times, mem0 = one_by_one(first), mem0_seconds("mem0+", first)
        mean = statistics.mean(times)
        print(
            f"one remember: mean {1000 * mean:.1f} ms with upkeep, median {1000 * statistics.median(times):.1f} ms; "
            f"{mean / mem0:.2f} times the {1000 * mem0:.1f} ms of Mem0 with its extras",
            flush=True,
        )
