"""Compaction, indexes and pruning. Small writes pile up as small files, and every query pays for each."""

import warnings
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from lancedb.index import BTree, IvfSq
from lancedb.table import Table as LanceTable
from msgspec.structs import replace

from ..schemas.tables import ASSERTIONS, TABLES, Table
from .checkpoint import Checkpoint, Wear
from .filters import Column
from .transaction import Transaction

_TAG = "checkpoint"
_FRAGMENT_ROWS = 16_384
"""Fragments this large are left alone, so compaction does not rewrite a table to add a few rows."""
_INDEX_FROM_ROWS = 2000
"""Under this, scanning is as quick as an index."""


def due(checkpoint: Checkpoint) -> list[Table[Any]]:
    tick = checkpoint.config.tick
    return [
        TABLES[name]
        for name, wear in checkpoint.wear.items()
        if (wear.written and checkpoint.tables[name] - wear.version >= tick.compact_after_writes)
        # Indexing costs in proportion to the whole table, so a large one waits for more new rows.
        or wear.written >= max(tick.index_after_rows, wear.rows // 4)
    ]


def destroy_history(transaction: Transaction, table: Table[Any]) -> None:
    """Delete every file that only earlier versions, or writers that died, have used. Readers in mid-query retry."""
    maintain(transaction, table, keep_recent=False)
    maintain(transaction, table, keep_recent=False)  # the first time, the tag spared the version before its own work


def maintain(transaction: Transaction, table: Table[Any], keep_recent: bool = True) -> None:
    """Call with nothing uncommitted. Commits."""
    transaction.alter(table, partial(_optimize, transaction, table, keep_recent))
    checkpoint = transaction.checkpoint
    fresh = Wear(checkpoint.tables[table.name], transaction.count(table))
    transaction.checkpoint = replace(checkpoint, wear=checkpoint.wear | {table.name: fresh})
    transaction.commit()


def _optimize(transaction: Transaction, table: Table[Any], keep_recent: bool, handle: LanceTable) -> None:
    checkpoint = transaction.checkpoint
    # Pruning spares only tagged versions. Without the tag, a crash here could leave no version to roll back to.
    tag = handle.tags.update if _TAG in handle.tags.list() else handle.tags.create
    tag(_TAG, checkpoint.tables[table.name])

    previous = checkpoint.wear.get(table.name, Wear()).version
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # that pruning can fail readers; ours retry
        handle.optimize(
            cleanup_older_than=_age(handle, previous) if keep_recent else timedelta(0),
            delete_unverified=not keep_recent,
            compaction_options={"target_rows_per_fragment": _FRAGMENT_ROWS},
        )

    if transaction.count(table) < _INDEX_FROM_ROWS:
        return
    indexed = {column for index in handle.list_indices() for column in index.columns}
    # The facts of filings are looked up by company alone, and other indexes would only slow a build down.
    only_filings = table is ASSERTIONS and handle.count_rows(Column("timeline").is_set().sql) < _INDEX_FROM_ROWS
    for column in ("subject_id", "timeline") if only_filings else table.indexed:
        if column not in indexed:
            handle.create_index(column, config=BTree())
    if table.keywords and "vector" not in indexed:
        vectors = handle.count_rows(Column("model_version").is_set().sql)
        if vectors >= checkpoint.config.tick.vector_index_rows:
            handle.create_index("vector", config=IvfSq(distance_type="cosine"))


def _age(handle: LanceTable, version: int) -> timedelta:
    """How long ago `version` was made. All since the last maintenance is kept for readers in mid-query."""
    made: datetime = next(entry["timestamp"] for entry in handle.list_versions() if entry["version"] >= version)
    return max(timedelta(0), datetime.now(made.tzinfo) - made)
