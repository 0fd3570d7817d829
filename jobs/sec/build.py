"""Loads SEC files straight into a brain, in large batches."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from ...domain.filings import Filings
from ...schemas import wire
from ...schemas.events import Load
from ...sinks.store import BrainStore
from ...streams.commit import commit
from ..upkeep import maintain
from .companyfacts import read_all


@dataclass
class SecReport:
    filings: int = 0
    facts: int = 0


def build(brain: BrainStore, paths: Iterable[Path], advance: Callable[[int], None] = lambda _: None) -> SecReport:
    report = SecReport()
    for headers, reported in read_all(paths):
        marker = wire.originate(Load(brain=brain.name, filings=len(headers), facts=len(reported)))
        commit(brain, [marker], loads={marker.event_id: Filings.extract(headers, reported)})
        report.filings += len(headers)
        report.facts += len(reported)
        advance(len(reported))
    maintain(brain)
    return report
