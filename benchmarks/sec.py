"""Builds the companyfacts sample, replicated under new CIKs, beside edgartools' parser."""

import gzip
import re
import statistics
import tempfile
from pathlib import Path

from emberline import Brain

from .harness import in_new_process, median_ms, peak_megabytes, peer, sample, timed

ROUNDS = 3


def replicate(folder: Path, copies: int) -> None:
    """Each copy has its own CIK, name and accession numbers. Copy 0 is the original."""
    folder.mkdir()
    for path in sample("sec/companyfacts").iterdir():
        original = gzip.decompress(path.read_bytes())
        for copy in range(copies):
            cik = copy * 10_000_000 + int(path.name[3:13])
            data = re.sub(rb'"cik":\s*"?\d+"?', b'"cik":%d' % cik, original, count=1)
            data = re.sub(rb'("accn":\s*")00', rb"\g<1>%02d" % copy, data)
            if copy:
                data = re.sub(rb'("entityName":\s*")', rb"\g<1>Copy%d " % copy, data, count=1)
            (folder / f"CIK{cik:010}.json").write_bytes(data)


def build(files: Path, store: str) -> tuple[int, float, float]:
    """From nothing to a synced and indexed brain. Python's start-up is not counted, for either side."""
    brain, reports = Brain(store, "sec"), []
    seconds = timed(lambda: reports.append(brain.sec.build(files)))
    return reports[0].new or 0, seconds, peak_megabytes()


def look_up(store: str) -> float:
    brain = Brain(store, "sec")
    assert len(brain.facts("cik:320193", object="NetIncomeLoss", as_of="2015-06-30"))
    return median_ms(lambda: brain.facts("cik:320193", object="NetIncomeLoss", as_of="2015-06-30"), 100)


def main() -> None:
    print("copies      facts  seconds    facts/s  edgartools/s  ratio  peak MB  facts() ms")
    with tempfile.TemporaryDirectory() as scratch:
        for copies in (1, 10, 50):
            files, runs, peers = Path(scratch, str(copies)), [], []
            replicate(files, copies)
            for _ in range(ROUNDS):
                with tempfile.TemporaryDirectory() as store:
                    runs.append((*in_new_process(build, files, store), in_new_process(look_up, store)))
                peers.append(peer("edgartools_parse.py", Path(scratch, "1")))
            facts, seconds, _, look = map(statistics.median, zip(*runs, strict=True))
            rate, theirs, peak = facts / seconds, statistics.median(peers), max(run[2] for run in runs)
            print(
                f"{copies:6} {facts:10,} {seconds:8.2f} {rate:10,.0f} {theirs:13,.0f} {rate / theirs:6.2f} "
                f"{peak:8,.0f} {look:11.1f}",
                flush=True,
            )
