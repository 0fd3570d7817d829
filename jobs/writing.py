"""A write by a caller who waits for it: vectors, commit and maintenance in one go."""

from collections.abc import Sequence

from ..domain.embedding import embedder_for
from ..schemas.errors import Refused
from ..schemas.events import DeleteChat, Remember, Sync, Turn
from ..schemas.wire import Arrival
from ..sinks.store import BrainStore
from ..streams.commit import commit
from .upkeep import catch_up, maintain

BATCH = 5000


def write(brain: BrainStore, events: Sequence[Arrival]) -> None:
    """Raises Refused if the brain refuses some, once the others are stored."""
    refused: dict[int, Refused] = {}
    for start in range(0, len(events), BATCH):
        batch = events[start : start + BATCH]
        # Embedding first saves a second commit, and a model that cannot be had fails before anything is stored.
        texts = [text for arrival in batch if (text := _to_embed(arrival))]
        embedder = embedder_for(brain.state()) if texts or brain.checkpoint() is None else None
        receipt = commit(brain, batch, embedder.embed_all(texts) if embedder and texts else None)
        refused |= {start + position: refusal for position, refusal in receipt.refused.items()}
        maintain(brain)
    if any(isinstance(arrival.event, Sync | DeleteChat) for arrival in events):  # their texts are not in the events
        catch_up(brain)
    if refused and len(events) == 1:
        raise refused[0]
    if refused:
        reasons = "; ".join(f"item {position}: {refusal}" for position, refusal in list(refused.items())[:5])
        raise Refused(f"{len(refused)} of {len(events)} items were refused, and the others stored. {reasons}")


def _to_embed(arrival: Arrival) -> str | None:
    event = arrival.event
    return event.text if isinstance(event, Turn) or (isinstance(event, Remember) and not event.vector) else None
