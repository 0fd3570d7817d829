"""A brain's parameters. They change only through a `configure` event, so the journal records each change."""

from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
from msgspec import Meta, field

from .errors import Refused
from .events import MemoryType, Predicate

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
NO_MODEL = "none"

Share = Annotated[float, Meta(ge=0, le=1)]
Factor = Annotated[float, Meta(ge=1, le=1e6)]
Positive = Annotated[float, Meta(gt=0, le=1e9)]
Weight = Annotated[float, Meta(ge=0, le=1e6)]
Count = Annotated[int, Meta(ge=1, le=1_000_000)]


class Group(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A set of related parameters."""


class TypeDecay(Group, frozen=True):
    half_life: Annotated[Positive, Meta(description="Days in which heat halves, at stability 1.")]
    floor: Annotated[Share, Meta(description="Heat never falls below this.")]
    reinforce_on_recall: Annotated[Share | None, Meta(description="Overrides `reinforcement.on_recall`.")] = None
    stability_gain: Annotated[Factor | None, Meta(description="Overrides `reinforcement.stability_gain`.")] = None


class Decay(Group, frozen=True):
    episodic: TypeDecay = TypeDecay(1, 0.01)
    semantic: TypeDecay = TypeDecay(30, 0.05)
    insight: TypeDecay = TypeDecay(60, 0.05)
    preference: TypeDecay = TypeDecay(90, 0.10)
    procedural: TypeDecay = TypeDecay(180, 0.08)
    fact: TypeDecay = TypeDecay(365, 0.15)

    def of(self, memory_type: MemoryType) -> TypeDecay:
        decay: TypeDecay = getattr(self, memory_type)
        return decay


class Reinforcement(Group, frozen=True):
    on_recall: Annotated[Share, Meta(description="Heat that a recall adds.")] = 0.2
    on_update: Annotated[Share, Meta(description="Heat that an update adds.")] = 0.3
    on_edge_access: Annotated[Share, Meta(description="Heat added to the memories behind a recalled edge.")] = 0.1
    stability_gain: Annotated[Factor, Meta(description="What a recall multiplies stability by.")] = 5 ** (1 / 5)
    max_stability: Annotated[Factor, Meta(description="The most that recalls can stretch a half-life.")] = 100


class Resonance(Group, frozen=True):
    spread_factor: Annotated[Share, Meta(description="Share of a recalled memory's heat that spreads.")] = 0.3
    damping: Annotated[Share, Meta(description="What each hop multiplies the gain by.")] = 0.5
    depth: Annotated[int, Meta(ge=0, le=8, description="Hops that a recall travels; 0 turns resonance off.")] = 2
    thermal_gate: Annotated[Share, Meta(description="A neighbour colder than this passes nothing on.")] = 0.05
    max_fanout: Annotated[Count, Meta(description="An edge or entity shared by more memories carries nothing.")] = 50


class ActiveIndex(Group, frozen=True):
    hot_threshold: Annotated[Share, Meta(description="From this heat up, a memory's tier is `hot`.")] = 0.5
    cold_threshold: Annotated[Share, Meta(description="Under this heat, a memory's tier is `cold`.")] = 0.1

    def __post_init__(self) -> None:
        if self.cold_threshold > self.hot_threshold:
            raise ValueError("cold_threshold is above hot_threshold")


class Tick(Group, frozen=True):
    compact_after_writes: Annotated[Count, Meta(description="Writes to a table between two compactions.")] = 32
    index_after_rows: Annotated[Count, Meta(description="Unindexed rows that make a table due for indexing.")] = 5000
    vector_index_rows: Annotated[Count, Meta(description="Vectors from which search uses an index.")] = 20_000
    snapshot_seconds: Annotated[Positive, Meta(description="Least time between a worker's snapshots.")] = 300
    snapshots_kept: Annotated[Count, Meta(description="How many snapshots stay on disk.")] = 3


class Recall(Group, frozen=True):
    candidates: Annotated[Count, Meta(description="Memories that keywords and vectors each put forward.")] = 100
    keyword_weight: Annotated[Weight, Meta(description="Weight of the BM25 score.")] = 1.7
    vector_weight: Annotated[Weight, Meta(description="Weight of the cosine similarity.")] = 1.0


class Graph(Group, frozen=True):
    single_valued: Annotated[
        tuple[Predicate, ...], Meta(description="Predicates for which a later value ends the earlier one.")
    ] = ("works_at", "lives_in", "located_in", "reports_to")


class Embedding(Group, frozen=True):
    model: Annotated[str, Meta(description="A hub name, a folder or `none`. Set when the brain is made.")] = (
        DEFAULT_MODEL
    )


class Config(Group, frozen=True):
    decay: Decay = field(default_factory=Decay)
    reinforcement: Reinforcement = field(default_factory=Reinforcement)
    resonance: Resonance = field(default_factory=Resonance)
    active_index: ActiveIndex = field(default_factory=ActiveIndex)
    tick: Tick = field(default_factory=Tick)
    recall: Recall = field(default_factory=Recall)
    graph: Graph = field(default_factory=Graph)
    embedding: Embedding = field(default_factory=Embedding)

    def changed(self, changes: Mapping[str, Any]) -> "Config":
        """A copy with `changes` laid over it. Parameters that they do not name keep their values."""
        try:
            return msgspec.convert(_overlay(msgspec.to_builtins(self), changes), Config)
        except msgspec.ValidationError as error:
            raise Refused(f"config: {error}") from None


def _overlay(base: Any, changes: Any) -> Any:
    if isinstance(base, dict) and isinstance(changes, Mapping):
        return base | {name: _overlay(base.get(name), value) for name, value in changes.items()}
    return changes
