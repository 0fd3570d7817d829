"""The Faust app. It acks a record only after the commit, and ends the process rather than skip one."""

import asyncio
import logging
import signal
import tempfile
from collections.abc import Callable
from contextlib import closing
from typing import Any

import faust
import mode
from faust.types import EventT, StreamT
from faust.types.auth import CredentialsT

from ..schemas.errors import BrokerError, EmberlineError, Refused
from ..schemas.settings import KafkaSettings
from ..schemas.times import SECOND, Time
from ..sinks.store import BrainStore
from .kafka import Sender, ensure_topics, tls_context
from .records import Pipeline, Record

log = logging.getLogger(__name__)

BATCH_RECORDS = 5000
BATCH_SECONDS = 0.1


def run_worker(
    settings: KafkaSettings, open_brain: Callable[[str], BrainStore], committed: Callable[[BrainStore], None]
) -> None:
    """Consume until SIGTERM or SIGINT; raise if the worker cannot go on. Call from the main thread."""
    topics = settings.topics
    counts = ensure_topics(settings, [*topics.inputs, *topics.outputs])
    if len({counts[topic] for topic in topics.inputs}) > 1:
        found = ", ".join(f"{topic} has {counts[topic]}" for topic in topics.inputs)
        raise Refused(f"the input topics need equal partition counts, or a brain is split between workers: {found}")
    with closing(Sender(settings)) as sender, tempfile.TemporaryDirectory(prefix="emberline-") as scratch:
        asyncio.run(_consume(settings, Pipeline(topics, sender, open_brain, committed), scratch))


def _credentials(settings: KafkaSettings) -> CredentialsT | None:
    # Unless the context goes to the credentials themselves, a SASL connection is silently plaintext.
    context = tls_context(settings)
    if settings.uses_sasl:
        return faust.SASLCredentials(
            username=settings.sasl_username,
            password=settings.sasl_password,
            mechanism=settings.sasl_mechanism,
            ssl_context=context,
        )
    return faust.SSLCredentials(context) if context else None


def _app(settings: KafkaSettings, scratch: str) -> faust.App:
    return faust.App(
        settings.group,
        broker=[f"kafka://{server}" for server in settings.servers],
        broker_credentials=_credentials(settings),
        broker_session_timeout=settings.session_seconds,
        broker_heartbeat_interval=min(3.0, settings.session_seconds / 6),
        broker_request_timeout=max(90.0, settings.session_seconds + 30),
        broker_commit_interval=1.0,
        # Faust acks a record that it fails to decode, so it gets to decode none.
        key_serializer="raw",
        value_serializer="raw",
        # The default supervisor restarts a failed agent, after the records in its hands.
        agent_supervisor=mode.CrashingSupervisor,
        stream_buffer_maxsize=2 * BATCH_RECORDS,
        stream_recovery_delay=0,
        topic_allow_declare=False,
        topic_disable_leader=True,
        web_enabled=False,
        datadir=scratch,
    )


async def _consume(settings: KafkaSettings, pipeline: Pipeline, scratch: str) -> None:
    app = _app(settings, scratch)
    stop = asyncio.Event()
    failures: list[Exception] = []

    # One agent reads writes, recalls and filings: a single batch in flight keeps the acks in order.
    @app.agent(app.topic(*settings.topics.inputs, allow_empty=True), name="commit")
    async def commit_batches(stream: StreamT[Any]) -> None:
        # Every other way to read a stream acks the records of a failed batch.
        async for events in stream.noack().noack_take(BATCH_RECORDS, within=BATCH_SECONDS):  # type: ignore[attr-defined]
            try:
                await asyncio.to_thread(pipeline.process, [_record(event) for event in events])
            except Exception as error:
                failures.append(error)
                stop.set()
                await asyncio.Future()  # take no more: a later ack would commit past this batch
            for event in events:
                await stream.ack(event)

    def on_signal() -> None:
        pipeline.stopping.set()
        stop.set()

    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, on_signal)

    try:
        await app.start()
    except Exception as error:
        raise BrokerError(f"cannot start consuming at {settings.brokers}: {error}") from error
    log.info("consuming %s as the group %s", ", ".join(settings.topics.inputs), settings.group)
    while not (stop.is_set() or app.crashed):
        await asyncio.sleep(0.1)

    # A clean stop waits until the records in flight are acked. After a failure they never will be.
    stopping = asyncio.create_task(app.stop())
    while not (stopping.done() or failures or app.crashed):
        await asyncio.sleep(0.05)
    if failures or app.crashed:
        logging.getLogger("asyncio").disabled = True  # it would report each of the tasks that Faust leaves behind
        raise failures[0] if failures else EmberlineError(f"the worker cannot go on: {app.crash_reason!r}")
    log.info("stopped")


def _record(event: EventT[Any]) -> Record:
    message = event.message
    timestamp = Time(round((message.timestamp or 0) * 1000) * SECOND // 1000)
    return Record(message.topic, message.partition, message.offset, timestamp, message.key, message.value)
