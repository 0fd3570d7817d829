"""A producer for asyncio."""

import threading
from collections.abc import Sequence
from functools import partial
from typing import Any

from .awaiting import Awaitable, in_thread
from .producer import Producer


class AsyncProducer(Awaitable[Producer]):
    """`Producer`, with calls that never block the event loop. It connects on its first call."""

    def __init__(self, brokers: str | Sequence[str] | None = None, brain: str | None = None, **settings: Any) -> None:
        self._connect = partial(Producer, brokers, brain, **settings)
        self._connecting = threading.Lock()
        self._producer: Producer | None = None

    @property
    def blocking(self) -> Producer:  # type: ignore[override]
        with self._connecting:
            self._producer = self._producer or self._connect()
        return self._producer

    flush = in_thread(Producer.flush)

    async def __aexit__(self, *_: object) -> None:
        if self._producer:
            await self.close()
