"""A small disk that can really be full: a tmpfs in a user namespace, which needs no special rights."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_UNSHARE = ["unshare", "--user", "--map-root-user", "--mount"]
_INSIDE = "SOAK_HAS_OWN_MOUNTS"


def enter_namespace() -> bool:
    """Starts this program again with mounts of its own, and then returns True. False if the system forbids that."""
    if _INSIDE in os.environ:
        return True
    if shutil.which("unshare") and subprocess.run([*_UNSHARE, "true"], capture_output=True).returncode == 0:
        os.execvpe("unshare", [*_UNSHARE, sys.executable, *sys.orig_argv[1:]], os.environ | {_INSIDE: "1"})
    return False


@contextmanager
def small_disk(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=512m", "soak", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(folder: Path, spare: int) -> Iterator[None]:
    """Leaves `spare` bytes, so that the disk runs out in the middle of a commit."""
    ballast = folder / "ballast"
    try:
        with ballast.open("wb") as file:
            while (free := shutil.disk_usage(folder).free) > spare:
                file.write(bytes(min(free - spare, 1 << 20) // 2 + 1))
                file.flush()
        yield
    finally:
        ballast.unlink()
