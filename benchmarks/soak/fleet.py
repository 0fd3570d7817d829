"""The workers of one scenario, each a process of its own."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from . import processes


class Worker:
    def __init__(self, log: Path, environment: Mapping[str, str]) -> None:
        self.log = log
        self.process = processes.emberline(["worker"], environment, log)

    def signal(self, number: int) -> None:
        os.kill(self.process.pid, number)

    @property
    def assignments(self) -> list[set[int]]:
        """The partitions that each rebalance has given it."""
        found = re.findall(r"assigned the partitions \[(.*)\]", self.log.read_text())
        return [set(map(int, re.findall(r"\d+", numbers))) for numbers in found]

    @property
    def holds_a_lock(self) -> bool:
        return bool(re.search(rf"FLOCK +ADVISORY +WRITE +{self.process.pid} ", Path("/proc/locks").read_text()))

    @property
    def last_words(self) -> str:
        return self.log.read_text().strip().rpartition("\n")[2][:300]


class Fleet:
    def __init__(self, logs: Path, environment: Mapping[str, str]) -> None:
        self.workers: list[Worker] = []
        self._logs = logs
        self._environment = environment
        self._started = 0

    def start(self, count: int = 1, **variables: str) -> None:
        for _ in range(count):
            self._started += 1
            self.workers.append(Worker(self._logs / f"worker-{self._started}.log", {**self._environment, **variables}))

    def kill(self, worker: Worker) -> None:
        self.workers.remove(worker)
        worker.process.kill()
        worker.process.join()

    def stop(self, worker: Worker) -> int | None:
        worker.process.terminate()
        code = processes.exit_code(worker.process)
        self.kill(worker)
        return code

    def ended(self) -> list[Worker]:
        """Those that have exited by themselves."""
        return [worker for worker in self.workers if not worker.process.is_alive()]

    def close(self) -> None:
        for worker in list(self.workers):
            self.kill(worker)
