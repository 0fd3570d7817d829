"""The score: a weighted sum of signals, each from about 0 to 1. docs/recall.md explains them."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ..domain import dates, naming, words
from ..domain.chats import place
from ..schemas.config import Recall
from ..schemas.tables import ENTITIES, MENTIONS, NAMES
from ..schemas.times import DAY, Time
from ..sinks.filters import NONE, Column
from ..sinks.tables import Tables
from .candidates import Candidate, Candidates
from .scope import Scope

Scores = Mapping[Candidate, float]

_AROUND = {"two_before": -2, "before": -1, "after": 1, "two_after": 2}
_USUAL_LENGTH = 120
"""Of a turn, in characters."""


@dataclass(frozen=True)
class Query:
    text: str
    vector: np.ndarray | None
    now: Time


def score(tables: Tables, pool: Candidates, query: Query, scope: Scope, k: int) -> list[Candidate]:
    """Gather candidates and fill in each one's `why`."""
    config = tables.checkpoint.config.recall
    size = max(k, config.candidates)
    periods = dates.periods(query.text, query.now)
    keyword, vector = _matches(pool, query, periods, size, config)
    weights = config.weights
    total = (weights.keyword if keyword else 0) + (weights.vector if vector else 0) or 1
    shares = {"keyword": weights.keyword / total, "vector": weights.vector / total}
    match = {
        c: shares["keyword"] * keyword.get(c, 0) + shares["vector"] * vector.get(c, 0) for c in pool.by_id.values()
    }
    about = _about_named_entities(tables, pool, query.text, scope, size)
    _fetch_neighbours(pool, sorted(match, key=match.__getitem__, reverse=True)[: max(k, config.context_seeds)])

    signals = _Signals(query, config, periods, pool, match, about)
    for candidate in pool.by_id.values():
        own = {"keyword": keyword.get(candidate, 0), "vector": vector.get(candidate, 0)}
        candidate.why = {name: value * shares[name] for name, value in own.items() if value * shares[name]}
        for name, value in signals.of(candidate):
            if part := value * getattr(weights, name):
                candidate.why[name] = part
    return list(pool.by_id.values())


def _matches(
    pool: Candidates, query: Query, periods: Collection[dates.Period], size: int, config: Recall
) -> tuple[Scores, Scores]:
    """How well memories match by keyword and by vector, each scaled over the best `size`."""
    telling = words.keywords(query.text)
    keyword, vector = pool.by_keyword(telling, size), pool.by_vector(query.vector, size)
    if periods:  # what happened then may be nowhere near the top otherwise
        during = NONE
        for start, end in periods:
            during |= (Column("created_at") > Time(start - 1)) & (Column("created_at") <= _grace(end, config))
        pool.by_keyword(telling, size, during)
        if not pool.by_vector(query.vector, size, during):
            pool.fetch(during, size)
    return _scaled(keyword, size), _scaled(vector, size)


def _scaled(scores: Scores, size: int) -> Scores:
    # A pool that is not full holds every match, and the weakest of those still beats no match.
    low, high = min(scores.values()) if len(scores) >= size else 0, max(scores.values(), default=0)
    return {
        found: max(0, value - low) / (high - low) if high > low else float(value > 0) for found, value in scores.items()
    }


def _grace(end: Time, config: Recall) -> Time:
    """People tell of things some days after they happen."""
    return Time(end + int(config.period_grace_days * DAY) - 1)


def _about_named_entities(tables: Tables, pool: Candidates, query: str, scope: Scope, size: int) -> dict[str, float]:
    """For each memory, the share of the entities that the query names which it mentions."""
    names = tables.rows(NAMES, Column("first").isin(naming.first_words(query)))
    named = naming.named(query, names, lambda id_: tables.rows(ENTITIES, Column("id").equals(id_))[0], strict=False)
    if not named:
        return {}
    mentioning = Column("entity_id").isin(named) & scope.believed
    mentions = tables.frame(MENTIONS, mentioning & scope.of_user, ["memory_id"], limit=size)
    if len(mentions) < size:
        pool.with_ids(mentions["memory_id"])
    else:  # too many to take them all, so it only sorts those that match in some other way
        mentions = tables.frame(MENTIONS, mentioning & Column("memory_id").isin(pool.by_id), ["memory_id"])
    return {memory_id: count / len(named) for memory_id, count in mentions["memory_id"].value_counts().rows()}


def _fetch_neighbours(pool: Candidates, seeds: Collection[Candidate]) -> None:
    wanted = {(seed.place[0], seed.place[1] + step) for seed in seeds if seed.place for step in _AROUND.values()}
    missing = wanted - {candidate.place for candidate in pool.by_id.values()}
    pool.fetch(Column("place").isin(place(*spot) for spot in missing if spot[1] >= 0))


class _Signals:
    """What speaks for a candidate, beside its own match."""

    def __init__(
        self,
        query: Query,
        config: Recall,
        periods: Collection[dates.Period],
        pool: Candidates,
        match: Scores,
        about: Mapping[str, float],
    ) -> None:
        self._config, self._periods, self._match, self._about = config, periods, match, about
        self._turns = {candidate.place: candidate for candidate in pool.by_id.values() if candidate.place}
        self._chats: dict[str, float] = {}
        for (chat, _), turn in self._turns.items():
            self._chats[chat] = max(match.get(turn, 0), self._chats.get(chat, 0))
        asked = set(words.telling(query.text))
        authors = {candidate.author for candidate in pool.by_id.values() if candidate.author}
        self._authors = {author for author in authors if asked.intersection(words.words(author)[:1])}
        self._stems = words.stems(query.text).difference(*map(words.stems, self._authors))
        self._asks_when = bool(dates.ASKS_TIME.search(query.text))

    def of(self, candidate: Candidate) -> Iterator[tuple[str, float]]:
        yield "author", candidate.author in self._authors
        yield "entity", self._about.get(candidate.id, 0)
        yield "period", max((self._nearness(candidate.created_at, *period) for period in self._periods), default=0)
        yield "when", self._asks_when and bool(dates.TELLS_TIME.search(candidate.text))
        if candidate.place:
            yield from self._in_chat(candidate, *candidate.place)
        else:  # it has no turns around it to speak for it, and must not lose to one that has
            yield "standalone", self._match.get(candidate, 0)
            yield "coverage", self._coverage([candidate])

    def _in_chat(self, turn: Candidate, chat: str, position: int) -> Iterator[tuple[str, float]]:
        around = {name: found for name, step in _AROUND.items() if (found := self._turns.get((chat, position + step)))}
        for name, other in around.items():
            is_question = name == "before" and "?" in other.text
            yield "answers" if is_question else name, self._match.get(other, 0)
        yield "chat", self._chats[chat]
        yield "coverage", self._coverage([turn, *around.values()])
        yield "length", max(-1.0, min(1.0, math.log(len(turn.text) / _USUAL_LENGTH)))
        yield "asks", -turn.text.rstrip().endswith("?")
        yield "opening", 1 / (1 + position)

    def _coverage(self, candidates: Collection[Candidate]) -> float:
        missing = self._stems.difference(*(words.stems(candidate.text) for candidate in candidates))
        return 1 - len(missing) / len(self._stems) if self._stems else 0

    def _nearness(self, at: int, start: Time, end: Time) -> float:
        """1 within the period, and fading through the days of grace after it."""
        last = _grace(end, self._config)
        return 0 if not start <= at <= last else 1 if at < end else 1 - 0.5 * (at - end) / (last - end + 1)
