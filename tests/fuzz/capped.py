"""Runs commands under a memory cap, in this one process. Prints what each did as JSON.

The first command is a sound one: it starts the native libraries, which reserve far more memory than they use.
"""

import io
import json
import re
import resource
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from emberline.serve.cli import main

HEADROOM = 512 << 20


def memory(figure):
    return int(re.search(rf"{figure}:\s*(\d+) kB", Path("/proc/self/status").read_text())[1]) << 10


def run(command):
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before = memory("VmRSS")
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
        code = main(command)
    return {"code": code, "errors": errors.getvalue().splitlines(), "grown": memory("VmHWM") - before}


if __name__ == "__main__":
    sound, *hostile = json.load(sys.stdin)
    assert (outcome := run(sound))["code"] == 0, outcome
    cap = memory("VmData") + HEADROOM
    resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    json.dump([run(command) for command in hostile], sys.stdout)
