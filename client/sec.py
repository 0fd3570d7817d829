"""A brain's SEC data."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

import polars as pl

from ..domain import metrics
from ..jobs.sec import build
from ..jobs.sec.inputs import Inputs, SecReport
from ..recall import entities, facts, scope
from ..recall.facts import Moment
from ..recall.sec import panel, restatements, series
from ..recall.sec.panel import Period
from ..schemas.times import When
from ..sinks.filters import ALL, Column
from ..sinks.store import BrainStore
from ..sinks.tables import Tables

PathLike = str | os.PathLike[str]


def as_paths(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    return [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


class Sec:
    """`Brain.sec`. A company is a ticker, a name or a CIK."""

    def __init__(self, brain: BrainStore) -> None:
        self._brain = brain

    def build(
        self,
        paths: PathLike | Iterable[PathLike],
        *,
        ciks: Iterable[int | str] = (),
        tickers: scope.Names = (),
        since: When | None = None,
        progress: Callable[[int], None] = lambda _: None,
    ) -> SecReport:
        """Load SEC files, folders and zips. A file that cannot be used is in the report; check its `ok`."""

        def known_holders(ticker: str) -> list[int]:
            if self._brain.checkpoint() is None:
                return []
            return self._brain.read(lambda tables: entities.ticker_holders(tables, ticker))

        ciks = [ciks] if isinstance(ciks, int | str) else ciks
        inputs = Inputs(as_paths(paths), ciks, scope.texts("tickers", tickers), since, known_holders)
        return build.build(self._brain, inputs, progress)

    def panel(
        self,
        metric: str,
        *,
        as_of: When | None = None,
        period: Period = "annual",
        companies: scope.Names | None = None,
    ) -> pl.DataFrame:
        """One row per company and period, as known at `as_of`, with the concept and filing behind each value."""
        wanted, moment = metrics.named(metric), Moment.of(as_of)

        def read(tables: Tables) -> pl.DataFrame:
            ids = [entities.find(tables, name, dated=moment.dated).id for name in scope.texts("companies", companies)]
            return panel.panel(tables, wanted, period, moment, None if companies is None else ids)

        return self._brain.read(read)

    def series(
        self, company: str, metric: str, *, as_of: When | None = None, period: Period = "annual"
    ) -> pl.DataFrame:
        """One company's `panel`, with a column `restated`: the earlier values of each period, oldest first."""
        wanted, moment = metrics.named(metric), Moment.of(as_of)
        return self._brain.read(lambda tables: series.series(tables, company, wanted, period, moment))

    def restatements(
        self, company: str, *, metric: str | None = None, concept: str | None = None, as_of: When | None = None
    ) -> pl.DataFrame:
        """Each value that a later filing changed: old and new, and both filings."""
        wanted, moment = metrics.named(metric) if metric else None, Moment.of(as_of)

        def read(tables: Tables) -> pl.DataFrame:
            company_id = entities.find(tables, company, dated=moment.dated).id
            which = Column("object").isin([*wanted.concepts, *wanted.fallbacks]) if wanted else ALL
            if concept:
                which &= facts.having_object(tables, concept, Column("subject_id").equals(company_id))
            return restatements.restatements(tables, company_id, which, moment.known)

        return self._brain.read(read)
