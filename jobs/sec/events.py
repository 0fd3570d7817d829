"""Turns SEC files into `filing` events."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import polars as pl

from ...schemas import wire
from ...schemas.events import MAX_EVENT_BYTES, Reported, digest_id
from ...schemas.rows import FilingRow
from .companyfacts import read_all

_PART_BYTES = MAX_EVENT_BYTES * 2 // 3
_BYTES_BESIDE_NAMES = 100
"""A fact's dates, value and punctuation take at most this much JSON."""


def filing_events(paths: Iterable[Path]) -> Iterator[dict[str, Any]]:
    for headers, reported in read_all(paths):
        by_filing = reported.partition_by("accession", "cik", as_dict=True)
        for header in headers:
            yield from parts(header, by_filing[header.accession, header.cik])


def parts(header: FilingRow, reported: pl.DataFrame) -> Iterator[dict[str, Any]]:
    """One event, or several for a large filing. Ids follow from content, so publishing twice adds nothing."""
    size = pl.col("concept").str.len_bytes() + pl.col("unit").str.len_bytes() + _BYTES_BESIDE_NAMES
    pieces = reported.with_columns(part=size.cum_sum() // _PART_BYTES).partition_by("part")
    for number, piece in enumerate(pieces, start=1):
        event = {name: getattr(header, name) for name in header.__struct_fields__ if name != "seq"}
        event |= {"kind": "filing", "facts": piece.select(Reported.__struct_fields__).to_dicts()}
        if len(pieces) > 1:
            event |= {"part": number, "parts": len(pieces)}
        yield event | {"event_id": f"filing:{header.accession}:{digest_id(wire.encode(event))}"}
