import os
import socket

import pytest
from hypothesis import HealthCheck, settings

from emberline import Brain
from emberline.serve.cli import main
from infra.broker import Broker, missing_tools
from tests.support import DATA, need

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("EMBERLINE_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("EMBERLINE_EMBEDDING_MODEL", "none")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def store(tmp_path):
    return tmp_path / "brains"


@pytest.fixture
def brain(store):
    with Brain(store, "acme") as opened:
        yield opened


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process, and gives its exit code, output and errors."""

    def run(*arguments):
        code = main([str(argument) for argument in arguments])
        return code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def brokers(tmp_path_factory):
    need(not missing_tools(), "Java 17 and Maven, to run Apache Kafka")
    with Broker(tmp_path_factory.mktemp("kafka")) as broker:
        yield broker.address


@pytest.fixture(scope="session")
def sec_data():
    need((DATA / "sec").is_dir(), f"the SEC sample in {DATA / 'sec'}")
    return DATA / "sec"


@pytest.fixture
def closed_port():
    """Ours, and refusing connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]
