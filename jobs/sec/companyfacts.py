"""Reads companyfacts JSON: every number that one company has reported.

`fy`, `fp` and `frame` are left out. The first two describe the filing and not the fact, and the last is
assigned with hindsight.
"""

import gzip
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from ...domain.filings import REPORTED
from ...schemas.errors import Refused
from ...schemas.rows import FilingRow
from ..textfiles import GZIP_MAGIC, wide_encoding

Reading = tuple[list[FilingRow], pl.DataFrame]


class _Number(msgspec.Struct, gc=False):
    end: str
    val: float
    accn: str
    filed: str
    form: str | None = None
    start: str | None = None


class _Concept(msgspec.Struct, gc=False):
    units: dict[str, list[_Number]] = {}


class _Company(msgspec.Struct, rename="camel"):
    cik: int | str
    facts: dict[str, dict[str, _Concept]]
    entity_name: str | None = None


def read_all(paths: Iterable[Path]) -> Iterator[Reading]:
    for path in paths:
        for file in sorted(path.rglob("*.json*")) if path.is_dir() else [path]:
            try:
                data = file.read_bytes()
                data = gzip.decompress(data) if data.startswith(GZIP_MAGIC) else data
                encoding = wide_encoding(data)
                yield read(data.decode(encoding).encode() if encoding else data)
            except (OSError, EOFError, zlib.error, ValueError, pl.exceptions.PolarsError) as error:
                raise Refused(f"cannot read {file} as companyfacts: {error}") from None


def read(data: bytes) -> Reading:
    company = msgspec.json.decode(data, type=_Company)
    cik = int(company.cik)
    series = [
        (f"{taxonomy}:{name}", unit, numbers)
        for taxonomy, concepts in company.facts.items()
        for name, concept in concepts.items()
        for unit, numbers in concept.units.items()
    ]
    numbers = [number for _, _, group in series for number in group]
    owner = np.repeat(np.arange(len(series)), [len(group) for _, _, group in series])
    frame = pl.DataFrame(
        {
            "concept": pl.Series([concept for concept, _, _ in series], dtype=pl.String).gather(owner),
            "unit": pl.Series([unit for _, unit, _ in series], dtype=pl.String).gather(owner),
            "start": pl.Series([n.start for n in numbers], dtype=pl.String),
            "end": pl.Series([n.end for n in numbers], dtype=pl.String),
            "value": pl.Series([n.val for n in numbers], dtype=pl.Float64),
            "accession": pl.Series([n.accn for n in numbers], dtype=pl.String),
            "filed": pl.Series([n.filed for n in numbers], dtype=pl.String),
            "form": pl.Series([n.form for n in numbers], dtype=pl.String),
        }
    ).with_columns(pl.col("start", "end", "filed").str.to_date("%Y-%m-%d"), cik=pl.lit(cik, pl.Int64))
    headers = [
        FilingRow(accession=accession, cik=cik, company=company.entity_name or None, form=form, filed=filed)
        for accession, form, filed in frame.unique("accession", keep="first")
        .select("accession", "form", "filed")
        .sort("accession")
        .rows()
    ]
    return headers, frame.select(REPORTED.names())
