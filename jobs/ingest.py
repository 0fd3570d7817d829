"""Loads a JSON Lines file of events."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from ..domain.embedding import embedder_for
from ..schemas import wire
from ..schemas.errors import Refused
from ..schemas.events import MAX_EVENT_BYTES, digest_id
from ..schemas.wire import Arrival
from ..sinks.store import Store
from ..streams.commit import commit
from . import erasure
from .textfiles import lines, open_text
from .upkeep import catch_up, maintain

BATCH_EVENTS = 5000
BATCH_BYTES = 64 << 20

Numbered = tuple[int, Arrival]


@dataclass
class IngestReport:
    stored: int = 0
    duplicates: int = 0
    """Events that were already there."""
    refused: dict[int, str] = field(default_factory=dict)
    """Why, by line number."""


def ingest(store: Store, brain: str, path: Path, advance: Callable[[int], None] = lambda _: None) -> IngestReport:
    """Store the good lines and report the bad. A line that names no brain goes to `brain`."""
    report = IngestReport()
    written: set[str] = set()
    for batch in _batches(_arrivals(path, brain, report)):
        by_brain: dict[str, list[Numbered]] = defaultdict(list)
        for numbered in batch:
            by_brain[numbered[1].event.brain].append(numbered)
        for name, events in by_brain.items():
            target = store.brain(name)
            embedder_for(target.state())  # a model that cannot be had must fail before it is a new brain's
            receipt = commit(target, [arrival for _, arrival in events])
            report.stored += receipt.applied
            report.duplicates += receipt.duplicates
            report.refused |= {events[position][0]: str(why) for position, why in receipt.refused.items()}
            maintain(target)
        written.update(by_brain)
        advance(len(batch))
    for name in written:
        erasure.finish(store.brain(name))
        catch_up(store.brain(name))
    report.refused = dict(sorted(report.refused.items()))
    return report


def _arrivals(path: Path, brain: str, report: IngestReport) -> Iterator[Numbered]:
    copies: Counter[str] = Counter()
    with open_text(path) as file:
        for number, line in enumerate(lines(file, MAX_EVENT_BYTES), start=1):
            # Files that were joined together keep their byte-order marks; old tools end one with Ctrl-Z.
            if content := line.strip("\ufeff\x1a \t\n"):
                try:
                    event = wire.from_fields(_parsed(content), brain)
                    # By meaning, not bytes: the file saved again with other spacing is the same file.
                    digest = digest_id(wire.encode(event))
                    yield number, wire.originate(event, f"line:{digest}:{copies[digest]}")
                    copies[digest] += 1
                except Refused as refusal:
                    report.refused[number] = str(refusal)


def _parsed(line: str) -> object:
    try:
        data = line.encode()
    except UnicodeEncodeError:
        raise Refused("the line is not valid UTF-8") from None
    wire.check_size(data)
    try:
        return msgspec.json.decode(data)
    except RecursionError:
        raise Refused("not a valid event: it is nested too deeply") from None
    except ValueError as error:
        raise Refused(f"{error}; each line must hold one JSON object") from None


def _batches(events: Iterator[Numbered]) -> Iterator[list[Numbered]]:
    batch: list[Numbered] = []
    size = 0
    for numbered in events:
        batch.append(numbered)
        size += len(numbered[1].body)
        if len(batch) == BATCH_EVENTS or size > BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
