"""The write verbs, which are the same embedded and through Kafka."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, Self

from ..schemas import wire
from ..schemas.errors import Refused
from ..schemas.events import MemoryType, Remember
from ..schemas.times import When
from ..schemas.wire import Arrival

Fields = Mapping[str, Any]


class Verbs(ABC):
    """Each verb makes one event. Passing the same `event_id` again is safe: the event is applied once."""

    name: str
    """The brain's."""

    def remember(
        self,
        text: str | None = None,
        *,
        id: str | None = None,
        at: When | None = None,
        type: MemoryType | None = None,
        user: str | None = None,
        tags: Sequence[str] | None = None,
        entities: Sequence[str | Fields] | None = None,
        facts: Sequence[Fields] | None = None,
        author: str | None = None,
        source: str | None = None,
        chat: str | None = None,
        pinned: bool | None = None,
        metadata: Fields | None = None,
        status: Literal["confirmed", "pending"] | None = None,
        supersedes: str | Sequence[str] | None = None,
        vector: Iterable[float] | None = None,
        event_id: str | None = None,
        **unknown: Any,
    ) -> str:
        """Store a memory and return its id. With an id that exists, given fields replace and omitted ones stay."""
        fields = {name: value for name, value in locals().items() if name not in ("self", "unknown")}
        return self.remember_many([fields | unknown])[0]

    def remember_many(self, memories: Iterable[Fields]) -> list[str]:
        """`remember` for each dict, in few commits. If one is malformed, none is stored."""
        batch = self._arrivals(memories)
        ids = [arrival.event.memory_id for arrival in batch if isinstance(arrival.event, Remember)]
        if len(ids) != len(batch):
            raise Refused("remember_many takes only memories; `send` takes events of any kind")
        self._deliver(batch)
        return ids

    def reinforce(
        self,
        ids: str | Iterable[str],
        *,
        edges: Iterable[str] | None = None,
        at: When | None = None,
        event_id: str | None = None,
    ) -> None:
        """Record that memories were used. `edges` are values of the `edge_id` column of `facts`."""
        self.send([{"kind": "recall", "ids": _listed(ids), "edges": _listed(edges), "at": at, "event_id": event_id}])

    def link(self, a: str, b: str, weight: float = 1.0, *, at: When | None = None, event_id: str | None = None) -> None:
        """Make two memories neighbours, so that recalling one warms the other."""
        self.send([{"kind": "link", "a": a, "b": b, "weight": weight, "at": at, "event_id": event_id}])

    def forget(self, id: str, *, at: When | None = None, event_id: str | None = None) -> None:
        """Take a memory out of search and the graph. `get`, `history` and `as_of` still show it."""
        self.send([{"kind": "forget", "id": id, "at": at, "event_id": event_id}])

    def configure(self, changes: Fields, *, event_id: str | None = None) -> None:
        """Change the parameters that `changes` names, such as {"resonance": {"depth": 1}}."""
        self.send([{"kind": "configure", "changes": changes, "event_id": event_id}])

    def send(self, events: Iterable[Fields]) -> None:
        """Events of any kind, as dicts. `kind` defaults to `remember`."""
        self._deliver(self._arrivals(events))

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def _deliver(self, batch: Sequence[Arrival]) -> None: ...

    def _arrivals(self, events: Iterable[Fields]) -> list[Arrival]:
        if isinstance(events, str | Mapping) or not isinstance(events, Iterable):
            raise Refused(f"expected a list of dicts, got {type(events).__name__}")
        items, batch = list(events), []
        for position, fields in enumerate(items):
            try:
                arrival = wire.originate(wire.from_fields(fields, self.name))
                wire.check_size(arrival.body.encode())
                if arrival.event.brain != self.name:
                    raise Refused(f"the event is for the brain {arrival.event.brain!r}, and this is {self.name!r}")
            except Refused as refusal:
                raise refusal if len(items) == 1 else Refused(f"item {position}: {refusal}") from None
            batch.append(arrival)
        return batch


def _listed(values: object) -> object:
    """Leaves anything that is not a collection for the decoder to refuse."""
    if isinstance(values, str):
        return [values]
    return list(values) if isinstance(values, Iterable) else values
