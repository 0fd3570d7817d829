"""Tends a worker's brains: erasures, maintenance, ticks, snapshots and vectors."""

import logging
import math
import threading
import time
from typing import Self

from ..recall.graph import write_snapshot
from ..schemas.errors import EmberlineError
from ..schemas.times import clock
from ..sinks import snapshots
from ..sinks.store import BrainStore, Store
from . import erasure, ticks, vectors
from .upkeep import maintain

log = logging.getLogger(__name__)

_RETRY_SECONDS = 30.0
_SETTLE_SECONDS = 5.0


class Scheduler:
    """Tends a worker's brains from a thread of its own, one turn each, so that none waits for another's backlog."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._changed = threading.Condition()
        self._turns = dict.fromkeys(store.names(), 0.0)  # an earlier worker may have left work undone
        self._snapshot_times: dict[str, float] = {}
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="upkeep", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._thread.join()

    def committed(self, brain: BrainStore) -> None:
        self._schedule(brain.name, 0)

    def expect_write(self, name: str) -> None:
        """For a write that is about to happen, and that does its own maintenance."""
        self._schedule(name, _SETTLE_SECONDS)

    def _schedule(self, name: str, seconds: float) -> None:
        with self._changed:
            due = time.monotonic() + seconds
            self._turns[name] = min(due, self._turns.get(name, due))
            self._changed.notify()

    def _next_turn(self) -> str | None:
        with self._changed:
            while not self._stopping:
                name = min(self._turns, key=self._turns.__getitem__, default=None)
                wait = None if name is None else self._turns[name] - time.monotonic()
                if name is not None and wait is not None and wait <= 0:
                    del self._turns[name]
                    return name
                self._changed.wait(wait)
        return None

    def _run(self) -> None:
        while name := self._next_turn():
            try:
                self._tend(self._store.brain(name))
            except Exception as error:  # one brain's trouble must not end the upkeep of the others
                log.error(
                    "upkeep of the brain %s failed: %s", name, error, exc_info=not isinstance(error, EmberlineError)
                )
                self._schedule(name, _RETRY_SECONDS)

    def _tend(self, brain: BrainStore) -> None:
        if brain.checkpoint() is None:
            return
        if brain.state().erasing:
            erasure.finish(brain)
        maintain(brain)
        if ticks.seconds_until_due(brain.require(), clock()) == 0 and (report := ticks.tick(brain, clock())):
            log.info("tick of the brain %s: %s", brain.name, report.consolidation)
        if math.isfinite(wait := ticks.seconds_until_due(brain.require(), clock())):
            self._schedule(brain.name, wait)
        checkpoint = brain.require()
        if not snapshots.place(brain, checkpoint.head.seq).exists():
            now = time.monotonic()
            wait = self._snapshot_times.setdefault(brain.name, now) + checkpoint.config.tick.snapshot_seconds - now
            if wait > 0:
                self._schedule(brain.name, wait)
            else:
                self._snapshot_times[brain.name] = now
                write_snapshot(brain)
        if vectors.embed_some(brain):
            self._schedule(brain.name, 0)
