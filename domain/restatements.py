"""The edges of SEC facts, as a pure function of their assertions. There are millions, so this works in columns.

A fact's key is company, concept, unit, period start and period end. Its value at any time is that of the latest
filing believed then. An edge lasts while that value stays the same.
"""

import polars as pl

PREDICATE = "reports_metric"
KEY = ["subject_id", "object_id", "unit", "period_start", "valid_from"]

_PRECEDENCE = ["known_from", "memory_id"]
"""Of two filings on one day, the greater accession number wins."""


def news(stored: pl.DataFrame, arriving: pl.DataFrame) -> pl.DataFrame:
    """The arriving assertions that say something else than the previous load of the same filing."""
    if arriving.is_empty():
        return arriving
    same_fact = [*KEY, "memory_id"]
    both = pl.concat([stored.select(arriving.columns), arriving]).sort("seq", "position")
    differs = pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift()) for name in ("value", "known_from"))
    return both.filter(differs.over(same_fact) & (pl.col("seq") >= arriving["seq"].min()))


def edges(assertions: pl.DataFrame, doubted: pl.DataFrame) -> pl.DataFrame:
    """One row per key and stretch of belief in one value.

    `doubted` has the belief windows (`memory_id`, `since`, `until`) of the filings that were ever not believed.
    """
    latest = assertions.sort("seq", "position").unique([*KEY, "memory_id"], keep="last")
    stated = latest.select(*KEY, *_PRECEDENCE, "value")
    winners = _winners_in_doubt(stated, doubted) if len(doubted) else _winners(stated)
    new_key = pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift()) for name in KEY)
    return (
        winners.with_columns(new_key=new_key)
        .filter(pl.col("new_key") | pl.col("value").ne_missing(pl.col("value").shift()) | pl.col("restate"))
        .with_columns(known_to=pl.when(~pl.col("new_key").shift(-1)).then(pl.col("known_from").shift(-1)))
        .filter(pl.col("value").is_not_null())
        .drop("new_key", "restate")
    )


def _winners(stated: pl.DataFrame) -> pl.DataFrame:
    """For each key and each moment when it was reported, the filing that counts."""
    ordered = stated.sort(*KEY, *_PRECEDENCE)
    return ordered.unique([*KEY, "known_from"], keep="last", maintain_order=True).with_columns(restate=False)


def _winners_in_doubt(stated: pl.DataFrame, doubted: pl.DataFrame) -> pl.DataFrame:
    """The same where filings were forgotten: an earlier value may return, or the key may have none (null)."""
    spells = (
        stated.join(doubted.with_columns(doubted=True), on="memory_id", how="left")
        .with_columns(since=pl.when("doubted").then("since").otherwise("known_from"))
        .drop_nulls("since")
    )
    moments = pl.concat(
        [
            spells.select(*KEY, now="since", restate=False),
            spells.drop_nulls("until").select(*KEY, now="until", restate=True),
        ]
    )
    moments = moments.group_by(*KEY, "now").agg(pl.any("restate"))
    believed = (pl.col("since") <= pl.col("now")) & (pl.col("until") > pl.col("now")).fill_null(True)
    best = (
        moments.join(spells, on=KEY, nulls_equal=True)
        .filter(believed)
        .sort(_PRECEDENCE)
        .unique([*KEY, "now"], keep="last")
        .select(*KEY, "now", "memory_id", "value")
    )
    winners = moments.join(best, on=[*KEY, "now"], how="left", nulls_equal=True)
    return winners.rename({"now": "known_from"}).sort(*KEY, "known_from")
