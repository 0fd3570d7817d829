"""Search: keywords and vectors each put candidates forward, and a weighted sum of their scores ranks them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from lancedb.query import LanceQueryBuilder, LanceVectorQueryBuilder, MatchQuery
from lancedb.table import Table as LanceTable

from ..domain.embedding import embedder_for
from ..domain.timeline import is_on
from ..schemas.errors import Refused
from ..schemas.events import MAX_TEXT_BYTES
from ..schemas.rows import MemoryRow
from ..schemas.times import Time, clock
from ..sinks.filters import Column
from ..sinks.tables import Tables, store_errors
from .memories import READ, Memory, described
from .scope import Scope, text
from .sec.questions import Answer, answers

Scores = dict[MemoryRow, float]


@dataclass(frozen=True, kw_only=True)
class Hit(Memory):
    score: float
    why: dict[str, float]
    """The parts that add up to the score."""
    fact: dict[str, Any] | None = None
    """Where the hit is an SEC fact: its row of the panel. `text` then states it, and `id` is its filing's."""


def search(tables: Tables, query: str, k: int, scope: Scope, now: Time, vector: Sequence[float] | None) -> list[Hit]:
    """`vector` stands in for the query's embedding, for callers who supply their own."""
    if len(text("query", query).encode()) > MAX_TEXT_BYTES:
        raise Refused(f"`query` is over the limit of {MAX_TEXT_BYTES // 1000} kB")
    config = tables.checkpoint.config.recall
    pool = max(k, config.candidates)
    signals = {
        "keyword": (config.keyword_weight, _by_keyword(tables, query, scope, pool)),
        "vector": (config.vector_weight, _by_vector(tables, _query_vector(tables, query, vector), scope, pool)),
    }
    total = sum(weight for weight, scores in signals.values() if scores) or 1
    whys: dict[MemoryRow, dict[str, float]] = {}
    for name, (weight, scores) in signals.items():
        for row, score in scores.items() if weight else ():
            whys.setdefault(row, {})[name] = score * weight / total
    stated: dict[MemoryRow, dict[str, Any]] = {}
    for place, (row, answer) in enumerate(_by_fact(tables, query, scope).items()):
        # A fact that accounts for the whole query beats any text; one that does not competes with them.
        whys[row] = {"fact": (2 if answer.coverage == 1 else answer.coverage) - place / 100}
        stated[row] = {"text": answer.text, "fact": answer.fact}
    best = sorted(whys, key=lambda row: (-sum(whys[row].values()), -row.at, row.id))[:k]
    return [
        Hit(**fields | stated.get(row, {}), score=sum(whys[row].values()), why=whys[row])
        for row, fields in zip(best, described(tables, best, now), strict=True)
    ]


def _by_fact(tables: Tables, query: str, scope: Scope) -> dict[MemoryRow, Answer]:
    """The SEC facts that the query asks for, by their filings' memories, where those are in scope."""
    found = answers(tables, query, scope.as_of)
    filings = Column("id").isin(answer.fact["accession"] for answer in found)
    rows = {
        row.id: row for table, where in scope.sources() if found for row in tables.rows(table, where & filings, READ)
    }
    best: dict[MemoryRow, Answer] = {}
    for answer in found:
        if row := rows.get(answer.fact["accession"]):
            best.setdefault(row, answer)
    return best


def _by_keyword(tables: Tables, query: str, scope: Scope, pool: int) -> Scores:
    if not query.strip():
        return {}
    # A MatchQuery has no syntax, so quotes and operators in the query are only text.
    match = MatchQuery(query, "text")  # type: ignore[call-arg]
    scores = _candidates(tables, scope, pool, "_score", lambda table: table.search(match))
    # A pool that is not full holds every match, and the weakest still beats no match.
    return _scaled(scores, min(scores.values()) if len(scores) >= pool else 0)


def _by_vector(tables: Tables, vector: np.ndarray | None, scope: Scope, pool: int) -> Scores:
    if vector is None:
        return {}

    def nearest(table: LanceTable) -> LanceQueryBuilder:
        return LanceVectorQueryBuilder(table, vector, "vector").distance_type("cosine")

    scores = {row: 1 - distance for row, distance in _candidates(tables, scope, pool, "_distance", nearest).items()}
    return _scaled(scores, min(scores.values(), default=0))


def _query_vector(tables: Tables, query: str, given: Sequence[float] | None) -> np.ndarray | None:
    space = tables.checkpoint.space
    if space is None:
        return None
    if given is None:
        embedder = embedder_for(tables.checkpoint) if query.strip() else None
        return embedder.embed(query) if embedder else None
    try:
        vector = np.asarray(given, dtype=np.float32)
    except (TypeError, ValueError):
        raise Refused("`vector` must be a list of numbers") from None
    if vector.shape != (space.dimensions,) or not 0 < np.linalg.norm(vector) < np.inf:
        raise Refused(f"`vector` must have {space.dimensions} finite numbers, not all zero, like this brain's vectors")
    return vector


def _candidates(
    tables: Tables, scope: Scope, pool: int, measure: str, query: Callable[[LanceTable], LanceQueryBuilder]
) -> Scores:
    """The best memories in scope by one measure, without those whose facts later values have all ended."""
    at = clock() if scope.as_of is None else scope.as_of
    current = Column("outdated_at").is_null() | (Column("outdated_at") > at)
    found: Scores = {}
    for table, where in scope.sources():
        if tables.count(table):
            with store_errors(f"search the table {table.name}"):
                builder = query(tables.lance(table)).where((where & current).sql, prefilter=True)
                data = builder.select([*READ, measure]).limit(pool).to_arrow()
            found |= zip(table.from_arrow(data), data[measure].to_numpy().tolist(), strict=True)
    # `outdated_at` knows only the latest spell; an earlier one ended when the later value was withdrawn.
    return {row: value for row, value in found.items() if not is_on(row.outdated, at)}


def _scaled(scores: Scores, low: float) -> Scores:
    high = max(scores.values(), default=0)
    return {row: (score - low) / (high - low) if high > low else 1.0 for row, score in scores.items()}
