"""What a brain knows beside its tables. The checkpoint holds it."""

import msgspec

from .config import Config
from .tables import DEFAULT_WIDTH


class Head(msgspec.Struct, frozen=True):
    """The journal's last entry."""

    seq: int = 0
    hash: str = "0" * 64


class Space(msgspec.Struct, frozen=True):
    """What a brain's vectors are. With no model, they are the caller's and `model_version` is None."""

    dimensions: int
    model_version: str | None = None


class State(msgspec.Struct, frozen=True, kw_only=True):
    head: Head = Head()
    config: Config
    space: Space | None = None
    """None until the first vector."""
    reembedded: int = 0
    """The vectors that callers supplied up to this journal entry belong to an earlier model."""
    decayed_at: int | None = None
    """The time that `current_heat` is for."""
    erasing: bool = False
    """An erasure was asked for, and its content may still be on disk."""
    erasures: int = 0

    @property
    def width(self) -> int:
        return self.space.dimensions if self.space else DEFAULT_WIDTH
