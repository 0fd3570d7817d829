"""One-node Apache Kafka on loopback, run from its Maven artifacts. Needs Java 17 and Maven.

`make broker` runs this file; the tests and benchmarks use `Broker` with ports of their own.
"""

import argparse
import hashlib
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from filelock import FileLock
from kafka import KafkaAdminClient
from kafka.errors import KafkaError

POM = Path(__file__).with_name("pom.xml")
CACHE = Path(__file__).parent.parent / ".cache"
CLUSTER_ID = "ZW1iZXJsaW5lLWxvY2FsIQ"
START_SECONDS = 120


def missing_tools() -> list[str]:
    return [tool for tool in ("java", "mvn") if shutil.which(tool) is None]


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def fetch_jars() -> Path:
    """Download the broker once per version of the pom."""
    jars = CACHE / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:8]}"
    CACHE.mkdir(exist_ok=True)
    with FileLock(CACHE / "kafka.lock"):
        if not jars.exists():
            partial = jars.with_suffix(".partial")
            goal = ["dependency:copy-dependencies", "-DincludeScope=runtime", f"-DoutputDirectory={partial}"]
            subprocess.run(["mvn", "-q", "-B", "-f", str(POM), *goal], check=True)
            partial.rename(jars)
    return jars


class Broker:
    """A broker whose data and log live in `folder`. It can be stopped and started again.

    `listeners` adds client listeners as {security protocol: port}; `properties` adds broker settings.
    """

    def __init__(
        self,
        folder: Path,
        port: int | None = None,
        listeners: Mapping[str, int] | None = None,
        properties: Mapping[str, object] | None = None,
    ) -> None:
        self.folder = folder.absolute()
        self.ports = {"PLAINTEXT": port or free_port(), **(listeners or {})}
        self.address = f"127.0.0.1:{self.ports['PLAINTEXT']}"
        self.log = self.folder / "broker.log"
        self._controller = f"127.0.0.1:{free_port()}"
        self._extra = properties or {}
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        settings = self.folder / "server.properties"
        settings.write_text("".join(f"{name}={value}\n" for name, value in self._properties().items()))
        java = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", f"{fetch_jars()}/*"]
        formatting = ["kafka.tools.StorageTool", "format", "-t", CLUSTER_ID, "-c", str(settings), "--ignore-formatted"]
        with self.log.open("ab") as log:
            subprocess.run([*java, *formatting], check=True, stdout=log, stderr=log)
            self._process = subprocess.Popen([*java, "kafka.Kafka", str(settings)], stdout=log, stderr=log)
        try:
            self._await_metadata(self._process)
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        if self._process is not None:
            self._process.terminate()
            try:
                self._process.wait(30)
            except subprocess.TimeoutExpired:
                self._process.kill()
                self._process.wait()
            self._process = None

    def kill(self) -> None:
        if self._process is not None:
            self._process.kill()
        self.stop()

    def wait(self) -> int:
        return self._process.wait() if self._process else 0

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _properties(self) -> dict[str, object]:
        controller = self._controller
        clients = ",".join(f"{protocol}://127.0.0.1:{port}" for protocol, port in self.ports.items())
        return {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{clients},CONTROLLER://{controller}",
            "advertised.listeners": clients,
            "listener.security.protocol.map": ",".join(["CONTROLLER:PLAINTEXT", *(f"{p}:{p}" for p in self.ports)]),
            "log.dirs": self.folder / "data",
            "auto.create.topics.enable": "false",
            "group.initial.rebalance.delay.ms": 0,
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            **self._extra,
        }

    def _await_metadata(self, process: subprocess.Popen[bytes]) -> None:
        # The port opens before the broker can answer, so ask it something.
        deadline = time.monotonic() + START_SECONDS
        while process.poll() is None and time.monotonic() < deadline:
            try:
                socket.create_connection(("127.0.0.1", self.ports["PLAINTEXT"]), 1).close()
                with KafkaAdminClient(bootstrap_servers=self.address, bootstrap_timeout_ms=5000) as admin:
                    if admin.describe_cluster()["brokers"]:
                        return
            except (OSError, KafkaError):
                pass
            time.sleep(0.2)
        raise RuntimeError(f"Kafka did not start; its log is {self.log}")


def main() -> int:
    parser = argparse.ArgumentParser(description="Run one-node Apache Kafka on loopback until interrupted.")
    parser.add_argument("--port", type=int, default=9092)
    parser.add_argument("--data", type=Path, default=CACHE / "broker")
    arguments = parser.parse_args()
    if missing := missing_tools():
        parser.exit(1, f"The local broker needs Java 17 and Maven; not found: {', '.join(missing)}\n")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with Broker(arguments.data, arguments.port) as broker:
            print(f"Kafka is ready. export EMBERLINE_BROKERS={broker.address}  (Ctrl-C stops it)", flush=True)
            return broker.wait()
    except KeyboardInterrupt:
        return 0


if __name__ == "__main__":
    raise SystemExit(main())
