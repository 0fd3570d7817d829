"""Reading a brain's tables, each at one version."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import lancedb
import polars as pl
import pyarrow as pa
from lancedb.table import Table as LanceTable

from ..schemas.errors import StoreError
from ..schemas.tables import R, Table
from .checkpoint import Checkpoint
from .filters import ALL, NONE, Filter

ROW_ID = "_rowid"
"""A row's address, which holds within one version of its table."""

_CACHE_BYTES = 512 << 20


@contextmanager
def store_errors(doing: str) -> Iterator[None]:
    """LanceDB reports I/O trouble as any of these."""
    try:
        yield
    except (OSError, RuntimeError, ValueError) as error:
        reason = str(error).partition("\n")[0].partition(", /")[0]  # what follows is a place in Lance's source
        raise StoreError(f"cannot {doing}: {reason}") from error


@cache
def _session() -> lancedb.Session:
    """One bounded cache of indexes for the process, however many brains it opens."""
    return lancedb.Session(index_cache_size_bytes=_CACHE_BYTES, metadata_cache_size_bytes=_CACHE_BYTES // 4)


def connect(folder: Path) -> lancedb.DBConnection:
    return lancedb.connect(folder, session=_session())


class Opened:
    """A table at one version."""

    def __init__(self, handle: LanceTable, version: int) -> None:
        self.handle = handle
        self.version = version
        self._count: int | None = None

    @property
    def count(self) -> int:
        if self._count is None:
            self._count = self.handle.count_rows()
        return self._count


class Tables:
    """The tables as a checkpoint names them. Safe to share between threads."""

    def __init__(self, db: lancedb.DBConnection, checkpoint: Checkpoint, opened: dict[str, Opened]) -> None:
        self.checkpoint = checkpoint
        self._db = db
        self._opened = opened

    def at(self, checkpoint: Checkpoint) -> "Tables":
        """A view of another checkpoint of this brain, which shares the handles of unchanged tables."""
        unchanged = {name: o for name, o in list(self._opened.items()) if o.version == checkpoint.tables[name]}
        return Tables(self._db, checkpoint, unchanged)

    def lance(self, table: Table[Any]) -> LanceTable:
        """The shared handle. Never check it out: that would move it for every thread."""
        return self._open(table).handle

    def detached(self, table: Table[Any]) -> LanceTable:
        """A handle of the caller's own, at this version and so read-only."""
        with store_errors(f"open the table {table.name}"):
            return self._db.open_table(table.name, version=self.checkpoint.tables[table.name])

    def count(self, table: Table[Any], where: Filter = ALL) -> int:
        with store_errors(f"read the table {table.name}"):
            opened = self._open(table)
            return opened.count if where == ALL or not opened.count else opened.handle.count_rows(where.sql)

    def scan(
        self,
        table: Table[Any],
        where: Filter = ALL,
        columns: Sequence[str] | None = None,
        *,
        limit: int | None = None,
        row_ids: bool = False,
    ) -> pa.Table:
        """Matching rows in no particular order."""
        names = list(columns or table.schema.names)
        if where == NONE or not self.count(table):
            empty = table.sized(self.checkpoint.width).empty_table().select(names)
            return empty.append_column(ROW_ID, pa.array([], pa.uint64())) if row_ids else empty
        with store_errors(f"read the table {table.name}"):
            query = self.lance(table).search().select(names).limit(limit).with_row_id(row_ids)
            return (query if where == ALL else query.where(where.sql)).to_arrow()

    def rows(self, table: Table[R], where: Filter = ALL, columns: Sequence[str] | None = None) -> list[R]:
        return table.from_arrow(self.scan(table, where, columns))

    def frame(
        self, table: Table[Any], where: Filter = ALL, columns: Sequence[str] | None = None, **options: Any
    ) -> pl.DataFrame:
        """`scan`, for Polars."""
        return pl.DataFrame(self.scan(table, where, columns, **options))

    def _open(self, table: Table[Any]) -> Opened:
        if table.name not in self._opened:
            self._opened[table.name] = Opened(self.detached(table), self.checkpoint.tables[table.name])
        return self._opened[table.name]
