"""`emberline demo --serve`: the console on sample brains, which go when it stops."""

import os
import sys
import tempfile
import threading
import webbrowser
from pathlib import Path

from ...schemas.config import NO_MODEL
from ...sinks.keys import EVERY_BRAIN, Keys
from ..http.app import serve
from .sample import write_brains


def open_console(port: int) -> None:
    os.environ["EMBERLINE_EMBEDDING_MODEL"] = NO_MODEL  # also for a brain that the visitor makes
    with tempfile.TemporaryDirectory(prefix="emberline-") as store:
        write_brains(Path(store))
        key = Keys(Path(store)).create([EVERY_BRAIN], "admin", "demo")

        def invite(url: str) -> None:
            link = f"{url}/#key={key}"  # a browser sends no fragment to the server
            print(f"Open {link}\nCtrl-C stops the demo and removes its brains.", flush=True)
            if sys.stdout.isatty() and (sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()):
                threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()

        serve(store, "127.0.0.1", port, None, invite)
