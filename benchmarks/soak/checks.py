"""What must hold of a brain after any fault."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from emberline import Brain
from emberline.schemas.tables import TABLES

from .workload import KINDS, Event


def faults(brain: Brain, sent: Sequence[Event], scratch: Path) -> Iterator[str]:
    """Rebuilds the brain, so nothing else may be using it."""
    yield from _journal_faults(brain, sent)
    undisturbed = Brain(scratch, brain.name)
    undisturbed.send(sent)
    edges = _rows(brain, "edges")
    if not edges or edges != _rows(undisturbed, "edges"):
        yield "the edges differ from an undisturbed run's"
    now = datetime.now(UTC)
    before = _tables(brain, now)
    brain.rebuild()
    yield from (f"a rebuild changes {name}" for name, rows in _tables(brain, now).items() if rows != before[name])


def _journal_faults(brain: Brain, sent: Sequence[Event]) -> Iterator[str]:
    journal = brain.table("journal").to_arrow().sort_by("seq").select(["event_id", "kind"]).to_pylist()
    journaled = [entry for entry in journal if entry["kind"] in KINDS]
    found, wanted = (Counter(each["event_id"] for each in events) for events in (journaled, sent))
    if found != wanted:
        yield f"the journal lacks {(wanted - found).total()} events, and has {(found - wanted).total()} too many"
    elif _by_topic(journaled) != _by_topic(sent):
        yield "the journal is not in the order of sending"


def _by_topic(events: Sequence[Event]) -> list[str]:
    return [event["event_id"] for event in sorted(events, key=lambda event: event["kind"] == "recall")]


def _tables(brain: Brain, now: datetime) -> dict[str, Counter[str]]:
    brain.decay(now=now)  # current heat is not journaled
    return {name: _rows(brain, name) for name in TABLES}


def _rows(brain: Brain, table: str) -> Counter[str]:
    return Counter(map(repr, brain.table(table).to_arrow().to_pylist()))
