"""How long the command line and the producer take to load, beside kafka-python."""

import statistics
import subprocess
import sys
from functools import partial

from .harness import EMBERLINE, timed

COMMANDS = {
    "import kafka": [sys.executable, "-c", "import kafka"],
    "import Producer": [sys.executable, "-c", "from emberline import Producer"],
    "emberline --help": [EMBERLINE, "--help"],
}


def main() -> None:
    rounds = [[timed(partial(subprocess.check_output, command)) for command in COMMANDS.values()] for _ in range(21)]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    for label, seconds in zip(COMMANDS, medians, strict=True):
        print(f"{label}: {1000 * seconds:.0f} ms, {seconds / medians[0]:.2f} times kafka-python")
