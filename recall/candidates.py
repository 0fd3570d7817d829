"""The memories that a search will score. Filters apply here, before any ranking."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from lancedb.query import LanceQueryBuilder, LanceVectorQueryBuilder, MatchQuery
from lancedb.table import Table as LanceTable

from ..domain.chats import located
from ..domain.timeline import is_on
from ..schemas.rows import MemoryRow
from ..schemas.tables import Table
from ..schemas.times import clock
from ..sinks.filters import ALL, Column, Filter
from ..sinks.tables import Tables, store_errors
from .scope import Scope

_COLUMNS = ["id", "text", "user", "author", "place", "created_at", "outdated"]
_ROUNDS = 3


@dataclass(slots=True, eq=False)
class Candidate:
    id: str
    text: str
    user: str | None
    author: str | None
    place: tuple[str, int] | None
    """Its chat, and its position there."""
    created_at: int
    why: dict[str, float] = field(default_factory=dict)

    @property
    def score(self) -> float:
        return sum(self.why.values())


class Candidates:
    """Gathers them from several sources; each memory is here once."""

    def __init__(self, tables: Tables, scope: Scope) -> None:
        self._tables = tables
        self._at = clock() if scope.as_of is None else scope.as_of
        # A memory leaves search once later values have ended all of its facts.
        self._current = Column("outdated_at").is_null() | (Column("outdated_at") > self._at)
        self.sources: list[tuple[Table[MemoryRow], Filter]] = []
        self.by_id: dict[str, Candidate] = {}
        self.add_sources(scope.sources())

    def add_sources(self, sources: Iterable[tuple[Table[MemoryRow], Filter]]) -> None:
        self.sources += [(table, where & self._current) for table, where in sources if self._tables.count(table)]

    def by_keyword(self, words: str, limit: int, within: Filter = ALL) -> dict[Candidate, float]:
        """With their BM25 scores."""
        match = MatchQuery(words, "text")  # type: ignore[call-arg]  # it has no syntax, so quotes are only text
        return self._best(lambda table: table.search(match), "_score", limit, within) if words.strip() else {}

    def by_vector(self, vector: np.ndarray | None, limit: int, within: Filter = ALL) -> dict[Candidate, float]:
        """With their cosine similarities."""
        if vector is None:
            return {}

        def nearest(table: LanceTable) -> LanceQueryBuilder:
            return LanceVectorQueryBuilder(table, vector, "vector").distance_type("cosine")

        return {found: 1 - distance for found, distance in self._best(nearest, "_distance", limit, within).items()}

    def fetch(self, where: Filter, limit: int | None = None) -> list[Candidate]:
        scans = (self._tables.scan(table, where & scope, _COLUMNS, limit=limit) for table, scope in self.sources)
        return [found for data in scans for found in self._absorb(data) if found]

    def with_ids(self, ids: Iterable[str]) -> list[Candidate]:
        ids = list(ids)
        self.fetch(Column("id").isin(memory_id for memory_id in ids if memory_id not in self.by_id))
        return [self.by_id[memory_id] for memory_id in ids if memory_id in self.by_id]

    def _best(
        self, query: Callable[[LanceTable], LanceQueryBuilder], measure: str, limit: int, within: Filter
    ) -> dict[Candidate, float]:
        scores: dict[Candidate, float] = {}
        for table, where in self.sources:
            ceiling = np.inf
            for _ in range(_ROUNDS):
                with store_errors(f"search the table {table.name}"):
                    builder = query(self._tables.lance(table)).where((where & within).sql, prefilter=True)
                    data = builder.select([*_COLUMNS, measure]).limit(limit).to_arrow()
                values = data[measure].to_numpy()
                if measure == "_score" and len(values):
                    # Before rows are indexed their BM25 depends on the filter, so a later round could overtake.
                    values = values * min(1, 0.99 * ceiling / values.max())
                    ceiling = values.min()
                pairs = zip(self._absorb(data), values.tolist(), strict=True)
                scores |= {found: value for found, value in pairs if found}
                texts: set[Any] = set(data["text"].to_pylist())
                if len(data) < limit or len(texts) > limit // 2:
                    break
                where &= ~Column("text").isin(texts)  # copies of a few texts have filled the pool
        return scores

    def _absorb(self, data: pa.Table) -> list[Candidate | None]:
        columns: list[list[Any]] = [data[name].to_pylist() for name in _COLUMNS[:5]]
        columns += [data["created_at"].cast(pa.int64()).to_pylist()]
        spells: Any = data["outdated"].cast(pa.list_(pa.int64()))
        found: list[Candidate | None] = []
        for (memory_id, text, user, author, place, created_at), outdated in zip(
            zip(*columns, strict=True), spells.to_pylist(), strict=True
        ):
            # The filter knows only the latest spell; an earlier one ended when the later value was withdrawn.
            if memory_id not in self.by_id and not (outdated and is_on(outdated, self._at)):
                self.by_id[memory_id] = Candidate(memory_id, text, user, author, place and located(place), created_at)
            found.append(self.by_id.get(memory_id))
        return found
