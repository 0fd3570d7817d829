"""Writing to a brain through Kafka."""

from collections.abc import Sequence
from typing import Any

from ..schemas.errors import Refused
from ..schemas.settings import KafkaSettings, brain_name
from ..schemas.wire import Arrival
from ..streams.kafka import Sender, ensure_topics
from .traces import Traces
from .verbs import Verbs


class Producer(Verbs):
    """Sends events in the background. Safe to share between threads.

    A verb's return means only that the event is well formed; `flush` and `close` raise if one was not delivered.
    An event that the brain refuses goes to the dead-letter topic. `settings` are the fields of KafkaSettings.
    """

    def __init__(self, brokers: str | Sequence[str] | None = None, brain: str | None = None, **settings: Any) -> None:
        self.name = brain_name(brain)
        servers = brokers if brokers is None or isinstance(brokers, str) else ",".join(brokers)
        self.settings = KafkaSettings.load(brokers=servers, **settings)
        self._topics = self.settings.topics
        ensure_topics(self.settings, self._topics.inputs)
        self._sender = Sender(self.settings)
        self._closed = False
        self.decisions = Traces(self._sent)

    def flush(self) -> None:
        """Block until Kafka has every event sent so far."""
        self._sender.flush()

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._sender.close()

    def _deliver(self, batch: Sequence[Arrival]) -> None:
        if self._closed:
            raise Refused("this Producer is closed")
        for arrival in (arrival for arrival in batch if not arrival.echo):
            topic = self._topics.carrying(arrival.event.kind)
            self._sender.send(topic, self.name.encode(), arrival.body.encode(), f"the event {arrival.event_id}")
