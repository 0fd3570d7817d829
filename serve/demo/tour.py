"""`emberline demo`: four things that Emberline does, on a temporary brain."""

import tempfile
from datetime import date, timedelta

from ...client.brain import Brain
from ...schemas.config import NO_MODEL
from ..cli.output import print_table


def tour() -> None:
    with (
        tempfile.TemporaryDirectory(prefix="emberline-") as store,
        Brain(store, "demo", embedding_model=NO_MODEL) as brain,
    ):
        for number, scene in enumerate((_cooling, _resonance, _job_change, _restatement), start=1):
            print(f"\n{number}. {scene.__doc__}\n")
            scene(brain)
    print('\nNow your own:  emberline remember "Ada prefers dark mode"  and then  emberline search "which theme?"')


def _cooling(brain: Brain) -> None:
    """Memories cool unless they are used, each type at its own pace."""
    start = date(2024, 3, 1)
    ids = [
        brain.remember("Ada had soup for lunch", type="episodic", at=start),
        brain.remember("The staging server listens on port 9077", type="semantic", at=start),
        brain.remember("Ada prefers dark mode", type="preference", at=start),
    ]
    days = (0, 1, 30, 90, 365)
    rows = [
        (
            brain.get(id).text,
            brain.get(id).type,
            *(f"{brain.get(id, now=start + timedelta(day)).heat:.2f}" for day in days),
        )
        for id in ids
    ]
    print_table(["memory", "type", *(f"day {day}" for day in days)], rows)


def _resonance(brain: Brain) -> None:
    """Recalling "billing outage" two months on reinforces that memory and warms its neighbours."""
    written, now = "2024-01-01", "2024-03-01"
    ids = [
        brain.remember("The billing outage began with a full disk on Orion", entities=["Orion"], at=written),
        brain.remember("Orion keeps its logs for 90 days", entities=["Orion", "Retention policy"], at=written),
        brain.remember("Legal signed off the retention policy", entities=["Retention policy"], at=written),
        brain.remember("The office plants are watered on Fridays", at=written),
    ]
    before = [brain.get(id, now=now) for id in ids]
    brain.recall("billing outage", k=1, now=now)
    hops = {row["memory_id"]: row["hop"] for row in brain.table("resonance").to_arrow().to_pylist()}
    rows = [(m.text, f"{m.heat:.2f}", f"{brain.get(m.id, now=now).heat:.2f}", hops.get(m.id)) for m in before]
    print_table(["memory", "heat before", "heat after", "hop"], rows)


def _job_change(brain: Brain) -> None:
    """A new employer ends the old one, and as_of shows what was believed on any date."""
    for employer, at in (("Initech", "2021-05-03"), ("Globex", "2024-02-15")):
        fact = {"subject": "Ada", "predicate": "works_at", "object": employer}
        brain.remember(f"Ada works at {employer}", type="fact", facts=[fact], at=at)
    rows = [
        (as_of or "now", brain.facts("Ada", "works_at", as_of=as_of)["object"][0], hit.text)
        for as_of in ("2023-01-01", None)
        for hit in brain.search("where does Ada work?", k=1, as_of=as_of)
    ]
    print_table(["as of", "Ada works_at", 'search("where does Ada work?")'], rows)


def _restatement(brain: Brain) -> None:
    """Apple's sales for fiscal 2009, before and after the amendment that restated them."""
    sales = {"concept": "us-gaap:SalesRevenueNet", "unit": "USD", "start": "2008-09-28", "end": "2009-09-26"}
    apple = {"kind": "filing", "cik": 320193, "company": "Apple Inc."}
    brain.send(
        apple | {"accession": accession, "form": form, "filed": filed, "facts": [{**sales, "value": value}]}
        for accession, form, filed, value in (
            ("0001193125-09-214859", "10-K", "2009-10-27", 36_537_000_000),
            ("0001193125-10-012091", "10-K/A", "2010-01-25", 42_905_000_000),
        )
    )
    rows = [
        (as_of, fact["value"], fact["unit"], brain.get(fact["memory_id"]).text)
        for as_of in ("2009-12-31", "2010-06-30")
        for fact in brain.facts("Apple Inc.", object="SalesRevenueNet", as_of=as_of).to_dicts()
    ]
    print_table(["as of", "sales", "unit", "because"], rows)
