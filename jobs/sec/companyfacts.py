"""Reads companyfacts: every number that one company has reported.

`fy`, `fp` and `frame` are not read. The first two describe the filing and not the fact, and the last is assigned
with hindsight.
"""

from collections import Counter
from operator import attrgetter

import msgspec
import numpy as np
import polars as pl

from ...domain.filings import REPORTED
from ...schemas.rows import FilingRow
from .reading import MALFORMED, Reading, Unusable, label, well_formed


class Number(msgspec.Struct, gc=False):
    start: str | None = None
    end: str | None = None
    val: float | None = None
    accn: str | None = None
    form: str | None = None
    filed: str | None = None


class Concept(msgspec.Struct, gc=False):
    units: dict[str, list[Number]] | None = None


Facts = dict[str, dict[str, Concept]]
"""By taxonomy and name."""


def read(cik: int, company: str | None, facts: Facts) -> Reading:
    series = [
        (f"{taxonomy}:{name}", unit, numbers)
        for taxonomy, concepts in facts.items()
        for name, concept in concepts.items()
        for unit, numbers in (concept.units or {}).items()
    ]
    numbers = [number for _, _, group in series for number in group]
    if not numbers:
        raise Unusable("it has no facts")
    owner = np.repeat(np.arange(len(series)), [len(group) for _, _, group in series])

    def text(name: str) -> pl.Series:
        return pl.Series(list(map(attrgetter(name), numbers)), dtype=pl.String)

    raw = pl.DataFrame(
        {
            "concept": pl.Series([concept for concept, _, _ in series]).gather(owner),
            "unit": pl.Series([unit.strip() for _, unit, _ in series]).gather(owner),
            "value": pl.Series([number.val for number in numbers], dtype=pl.Float64),
            "accession": text("accn"),
            **{name: text(name) for name in ("start", "end", "filed")},
        }
    )
    dated = raw.with_row_index().with_columns(
        pl.col("start", "end", "filed").str.to_date("%Y-%m-%d", strict=False),
        is_instant=pl.col("start").is_null(),
        cik=pl.lit(cik, pl.Int64),
        approximate=False,
    )
    good = dated.filter(well_formed(), pl.col("is_instant") | pl.col("start").is_not_null())
    firsts = good.filter(pl.col("accession").is_first_distinct()).select("index", "accession", "filed")
    headers = [
        FilingRow(accession=accession, cik=cik, company=label(company), form=label(numbers[index].form), filed=filed)
        for index, accession, filed in firsts.sort("accession").rows()
    ]
    empty = raw["value"].null_count()
    left_out = Counter({"without a value": empty, MALFORMED: len(raw) - len(good) - empty})
    return Reading(headers, good.select(REPORTED.names()), left_out=+left_out)
