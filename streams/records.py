"""What the worker does with a batch of Kafka records: decode, commit by brain, publish."""

import base64
import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import msgspec

from ..schemas import wire
from ..schemas.errors import BrokerError, Refused, StoreError
from ..schemas.rows import ResonanceRow
from ..schemas.settings import Topics
from ..schemas.times import Time, clock
from ..schemas.wire import Arrival
from ..sinks.store import BrainStore
from . import metrics
from .commit import commit
from .kafka import Sender

T = TypeVar("T")

log = logging.getLogger(__name__)

RETRY_SECONDS = (0.2, 0.5, 1, 2, 4, 8, 15)
"""The waits between attempts, after which the worker gives up."""

_DEAD_LETTER_BYTES = 1_000_000


class Record(NamedTuple):
    topic: str
    partition: int
    offset: int
    timestamp: Time
    key: bytes | None
    value: bytes | None

    @property
    def place(self) -> str:
        return f"{self.topic}[{self.partition}]@{self.offset}"


class DeadLetter(msgspec.Struct, omit_defaults=True):
    reason: str
    topic: str
    partition: int
    offset: int
    timestamp: Time
    key: str | None
    value: str | None
    base64: bool = False
    """The value is not UTF-8, and is given in Base64."""
    truncated: bool = False
    """The value was cut to fit; the whole record is at the place given."""


class Pipeline:
    """`open_brain` gives a brain's store; `committed` hears of each brain that has changed."""

    def __init__(
        self,
        topics: Topics,
        sender: Sender,
        open_brain: Callable[[str], BrainStore],
        committed: Callable[[BrainStore], None],
    ) -> None:
        self._topics = topics
        self._sender = sender
        self._open_brain = open_brain
        self._committed = committed
        self.stopping = threading.Event()
        """Set it to end the retrying."""

    def process(self, records: Sequence[Record]) -> None:
        """Blocks. Once it returns, each record is committed or dead-lettered and may be acked."""
        refused: list[tuple[Record, Refused]] = []
        batches: dict[str, list[tuple[Record, Arrival]]] = defaultdict(list)
        for record in records:
            try:
                arrival = _arrive(record)
            except Refused as error:
                refused.append((record, error))
            else:
                batches[arrival.event.brain].append((record, arrival))

        warmings: list[tuple[str, ResonanceRow]] = []
        for brain, batch in batches.items():
            store = self._open_brain(brain)
            receipt = self._retrying(partial(commit, store, [arrival for _, arrival in batch]))
            refused += [(batch[position][0], refusal) for position, refusal in receipt.refused.items()]
            warmings += [(brain, row) for row in receipt.resonance]
            self._committed(store)

        for record, refusal in refused:
            log.warning("refused %s: %s", record.place, refusal)
        self._retrying(partial(self._publish, refused, warmings))
        metrics.DEAD_LETTERS.inc(len(refused))

    def _publish(self, refused: list[tuple[Record, Refused]], warmings: list[tuple[str, ResonanceRow]]) -> None:
        if topic := self._topics.dead_letters:
            for record, refusal in refused:
                key = record.key and record.key[:256]
                self._sender.send(topic, key, dead_letter(record, refusal), f"the dead letter for {record.place}")
        if topic := self._topics.resonance:
            for brain, row in warmings:
                value = wire.encode({"kind": "resonance", "v": 1, "brain": brain} | msgspec.structs.asdict(row))
                self._sender.send(topic, brain.encode(), value, f"the resonance of {row.event_id}")
        self._sender.flush()

    def _retrying(self, attempt: Callable[[], T]) -> T:
        for seconds in RETRY_SECONDS:
            try:
                return attempt()
            except (StoreError, BrokerError) as error:
                log.warning("%s; trying again in %g s", error, seconds)
                if self.stopping.wait(seconds):
                    raise
        return attempt()


def dead_letter(record: Record, refusal: Refused) -> bytes:
    value = record.value
    try:
        text, is_binary = None if value is None else value.decode(), False
    except UnicodeDecodeError:
        text, is_binary = base64.b64encode(value or b"").decode(), True
    key = None if record.key is None else record.key[:1024].decode(errors="replace")
    letter = DeadLetter(str(refusal), *record[:4], key, text, is_binary)
    while len(data := wire.encode(letter)) > _DEAD_LETTER_BYTES and letter.value:
        letter.value, letter.truncated = letter.value[: len(letter.value) // 8 * 4], True
    return data


def _arrive(record: Record) -> Arrival:
    if not record.value:
        raise Refused("not a valid event: the record has no value")
    # The timestamp tells this record from one at the same offset of a topic that was deleted and made again.
    event_id = f"{record.topic}:{record.partition}:{record.offset:012d}:{record.timestamp // 1000}"
    return wire.arrive(wire.decode(record.value), event_id, record.timestamp if record.timestamp > 0 else clock())
