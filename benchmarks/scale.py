"""Search, recall and one write in large brains, beside LanceDB's own hybrid query and an exact search."""

import tempfile
from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import Any
from unittest.mock import patch

import numpy as np
from lancedb.query import LanceVectorQueryBuilder
from lancedb.table import Table

from emberline import Brain

from . import corpus
from .harness import in_new_process, peak_megabytes, timed

SIZES = (100_000, 1_000_000)
QUERIES = 200
COMPARED = 50
"""Queries that are also answered exactly, which reads every vector."""
USERS = {"": None, " for a user": "u7"}

Query = tuple[str, np.ndarray]


def build(store: str, size: int, sentences: np.ndarray) -> tuple[float, float]:
    brain, memories, seconds = Brain(store, "large", embedding_model="none"), corpus.memories(size, sentences), 0.0
    while batch := list(islice(memories, 50_000)):
        seconds += timed(partial(brain.remember_many, batch))
    return seconds, peak_megabytes()


def hybrid(table: Table, text: str, vector: np.ndarray, user: str | None) -> object:
    query: Any = table.search(query_type="hybrid").vector(vector).text(text).distance_type("cosine")
    return (query.where(f"user = '{user}'") if user else query).select(["id", "text"]).limit(10).to_arrow()


def search(brain: Brain, text: str, vector: np.ndarray, user: str | None) -> set[str]:
    return {hit.id for hit in brain.search(text, vector=vector, user=user)}


def in_turn(calls: dict[str, Callable[..., object]], queries: list[Query]) -> dict[str, list[float]]:
    """Each call takes each query before any takes the next, so that the machine's moods touch all alike."""
    rounds = [[timed(partial(call, *query)) for call in calls.values()] for query in [*queries[-20:], *queries]]
    return dict(zip(calls, map(list, zip(*rounds[20:], strict=True)), strict=True))


def measure(store: str, queries: list[Query]) -> tuple[dict[str, list[float]], float]:
    brain, times = Brain(store, "large"), {}
    for label, user in USERS.items():
        ours, theirs = partial(search, brain, user=user), partial(hybrid, brain.table("memories"), user=user)
        times |= in_turn({f"search{label}": ours, f"LanceDB hybrid{label}": theirs}, queries)
    times |= in_turn({"recall": lambda text, vector: brain.recall(text, vector=vector)}, queries)
    times |= in_turn({"remember": lambda text, vector: brain.remember(text, vector=vector, user="u7")}, queries)
    return times, peak_megabytes()


def agreement(store: str, queries: list[Query], user: str | None) -> float:
    """With the same search, made to compare every vector in place of the index."""
    brain, indexed = Brain(store, "large"), LanceVectorQueryBuilder.to_arrow
    found = [search(brain, *query, user) for query in queries]
    with patch.object(LanceVectorQueryBuilder, "to_arrow", lambda query: indexed(query.bypass_vector_index())):
        exact = [search(brain, *query, user) for query in queries]
    return sum(len(a & b) for a, b in zip(found, exact, strict=True)) / sum(map(len, exact))


def main() -> None:
    sentences, questions = corpus.vectors(corpus.sentences()), corpus.questions(QUERIES)
    queries = list(zip(questions, corpus.vectors(questions), strict=True))
    for size in SIZES:
        with tempfile.TemporaryDirectory() as store:
            seconds, megabytes = in_new_process(build, store, size, sentences)
            print(f"{size:,} memories: written in {seconds:.0f} s, peak {megabytes:,.0f} MB", flush=True)
            for label, user in USERS.items():
                share = in_new_process(agreement, store, queries[:: QUERIES // COMPARED], user)
                print(f"  top 10{label} agrees {share:.1%} with exact search", flush=True)
            times, megabytes = in_new_process(measure, store, queries)
            for label, seconds in times.items():
                median, p95, mean = *np.percentile(seconds, (50, 95)) * 1000, np.mean(seconds) * 1000
                print(f"  {label:26} median {median:6.1f} ms, p95 {p95:6.1f} ms, mean {mean:6.1f} ms")
            print(f"  peak {megabytes:,.0f} MB", flush=True)
