"""Arguments that several calls share."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from ..schemas.errors import Refused

PathLike = str | os.PathLike[str]

Progress = Callable[[int], None]
"""Told how many more items are done."""


def quietly(_: int) -> None:
    pass


def as_path(path: PathLike) -> Path:
    try:
        return Path(path)
    except TypeError:
        raise Refused(f"expected a path, got {type(path).__name__}") from None


def as_paths(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    if isinstance(paths, str) or not isinstance(paths, Iterable):
        return [as_path(paths)]
    return [as_path(path) for path in paths]
