"""A bare Faust loop that only acks: python -m benchmarks.faust_loop BROKERS COUNT TOPIC..."""

import asyncio
import os
import sys
import tempfile
import time
from typing import Any

import faust


async def consume(brokers: str, count: int, topics: list[str]) -> None:
    app = faust.App(
        f"bare-{time.time_ns()}",
        broker=f"kafka://{brokers}",
        key_serializer="raw",
        value_serializer="raw",
        stream_buffer_maxsize=10_000,
        stream_recovery_delay=0,
        topic_allow_declare=False,
        topic_disable_leader=True,
        web_enabled=False,
        datadir=tempfile.gettempdir(),
    )

    @app.agent(app.topic(*topics), name="ack")
    async def ack(stream: Any) -> None:
        seen, start = 0, 0.0
        async for _ in stream:
            seen, start = seen + 1, start or time.perf_counter()
            if seen == count:
                print(count / (time.perf_counter() - start), flush=True)
                os._exit(0)

    await app.start()
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(consume(sys.argv[1], int(sys.argv[2]), sys.argv[3:]))
