"""SEC filings in the form that extraction takes, whether they came as events or from a bulk file."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import polars as pl

from ..schemas.events import Filing
from ..schemas.rows import FilingRow

REPORTED = pl.Schema(
    {
        "concept": pl.String,
        "unit": pl.String,
        "start": pl.Date,
        "end": pl.Date,
        "value": pl.Float64,
        "accession": pl.String,
        "cik": pl.Int64,
        "filed": pl.Date,
    }
)
"""What a reader gives for each number."""

STATED = [
    "memory_id",
    "subject_id",
    "object_id",
    "unit",
    "period_start",
    "valid_from",
    "value",
    "known_from",
    "position",
]
"""The columns of an assertion that a filing decides."""

_TIME = pl.Datetime("us", "UTC")


@dataclass(frozen=True)
class Filings:
    headers: Sequence[FilingRow]
    assertions: pl.DataFrame
    """The columns in STATED."""

    @classmethod
    def extract(cls, headers: Sequence[FilingRow], reported: pl.DataFrame) -> "Filings":
        """Each number becomes an assertion: the company reports the concept, from the period's end."""
        assertions = reported.select(
            memory_id="accession",
            subject_id="cik:" + pl.col("cik").cast(pl.String),
            object_id="xbrl:" + pl.col("concept"),
            unit="unit",
            period_start=pl.col("start").cast(_TIME),
            valid_from=pl.col("end").cast(_TIME),
            value="value",
            known_from=pl.col("filed").cast(_TIME) + pl.duration(days=1, microseconds=-1),
            position=pl.int_range(pl.len(), dtype=pl.Int64),
        )
        return cls(headers, assertions)

    @classmethod
    def from_event(cls, event: Filing) -> "Filings":
        header = FilingRow(
            accession=event.accession, cik=event.cik, company=event.company, form=event.form, filed=event.filed
        )
        rows = [(*msgspec.structs.astuple(fact), event.accession, event.cik, event.filed) for fact in event.facts]
        return cls.extract([header], pl.DataFrame(rows, schema=REPORTED, orient="row"))


def describe(registrants: Sequence[FilingRow]) -> str:
    """The text of a filing's memory."""
    companies = " and ".join(header.company or f"CIK {header.cik}" for header in registrants)
    return f"{companies} filed {registrants[0].form or 'a report'} on {registrants[0].filed}"
