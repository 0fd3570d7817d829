"""Extraction from SEC filings. Each filing is a memory; its facts are settled in columns, once per batch."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

import polars as pl
from msgspec.structs import replace

from ..domain import identity, restatements
from ..domain.filings import STATED, Filings, describe
from ..domain.versions import belief_windows
from ..schemas.events import Entity, Keys, filing_time
from ..schemas.rows import EntityRow, FilingRow, MemoryRow
from ..schemas.tables import ASSERTIONS, EDGES
from ..sinks.filters import Column, Filter
from ..sinks.tables import ROW_ID
from ..sinks.transaction import Changes
from . import entities, extraction, reinforcement
from .draft import Draft, Stamp

_TIME = pl.Datetime("us", "UTC")
_EDGE = [*restatements.KEY, "subject", "value", "known_from", "known_to", "memory_id"]
"""The columns of an edge from which the others follow."""


def preload(draft: Draft, batch: Sequence[Filings]) -> None:
    headers = [header for filings in batch for header in filings.headers]
    if not headers:
        return
    accessions = {header.accession for header in headers}
    draft.filings.load("accession", accessions)
    draft.filings.load("cik", {header.cik for header in headers})
    extraction.preload(draft, accessions)
    entities.preload(draft, [_company(cik, name) for cik, name in {(h.cik, h.company) for h in headers}])
    concept_ids = {concept_id for filings in batch for concept_id in _concept_ids(filings)}
    draft.entities.load("id", concept_ids)
    new = [_concept(concept_id) for concept_id in concept_ids if not draft.entities.get(concept_id)]
    entities.preload(draft, new)
    draft.names.load("name", (name.name for concept in new for name in identity.names(concept)))


def extract(draft: Draft, filings: Filings, stamp: Stamp) -> pl.DataFrame:
    """Store the filings' companies, concepts and memories. Returns their assertions, for `settle`."""
    news = [replace(header, seq=stamp.seq) for header in filings.headers if _is_news(draft, header)]
    names: dict[int, set[str | None]] = defaultdict(set)
    for header in news:
        draft.filings.put(header)
        names[header.cik].add(header.company)
    for cik in sorted(names):
        _store_company(draft, cik, names[cik])
    for accession in sorted({header.accession for header in news}):
        _store_memory(draft, accession, stamp)
    for concept_id in _concept_ids(filings):
        if not draft.entities.get(concept_id):
            entities.resolve(draft, _concept(concept_id))
    return filings.assertions.with_columns(seq=pl.lit(stamp.seq, pl.Int64), event_id=pl.lit(stamp.event_id))


def settle(draft: Draft, arrived: Sequence[pl.DataFrame], changes: Changes) -> None:
    """Add the new assertions to `changes`, with the edges of each company that they or anything else affect."""
    arriving = pl.concat(arrived) if arrived else None
    subjects = {f"cik:{cik}" for cik in draft.stale_companies}
    subjects.update(() if arriving is None else arriving["subject_id"].unique())
    if not subjects:
        return
    theirs = Column("subject_id").isin(subjects) & Column("timeline").is_null()
    assertions = draft.tables.frame(ASSERTIONS, theirs, [*STATED, "seq", "event_id"])
    if arriving is not None and len(news := restatements.news(assertions, arriving)):
        changes[ASSERTIONS].added.append(ASSERTIONS.conform(_reported(news).with_columns(at="known_from").to_arrow()))
        assertions = pl.concat([assertions, news])
    _replace_edges(draft, theirs, restatements.edges(assertions, _doubted(draft, subjects)), changes)


def _replace_edges(draft: Draft, theirs: Filter, edges: pl.DataFrame, changes: Changes) -> None:
    names = {subject_id: draft.entities[subject_id].name for subject_id in edges["subject_id"].unique()}
    edges = edges.with_columns(subject=pl.col("subject_id").replace_strict(names, return_dtype=pl.String))
    stored = draft.tables.frame(EDGES, theirs, _EDGE, row_ids=True)
    if len(stored):
        changes[EDGES].removed += stored.join(edges, on=_EDGE, how="anti", nulls_equal=True)[ROW_ID].to_list()
        edges = edges.join(stored, on=_EDGE, how="anti", nulls_equal=True, maintain_order="left")
    if len(edges):
        concept = pl.col("object_id").str.strip_prefix("xbrl:")
        period = [pl.col(name).dt.date().cast(pl.String).fill_null("") for name in ("period_start", "valid_from")]
        edge_id = pl.concat_str("memory_id", "subject_id", concept, "unit", *period, separator=":")
        changes[EDGES].added.append(
            EDGES.conform(_reported(edges).with_columns(object=concept, edge_id=edge_id).to_arrow())
        )


def _reported(facts: pl.DataFrame) -> pl.DataFrame:
    return facts.with_columns(predicate=pl.lit(restatements.PREDICATE), weight=1.0)


def _doubted(draft: Draft, subject_ids: Collection[str]) -> pl.DataFrame:
    """The belief windows of the companies' filings that have a history, such as a `forget`."""
    ciks = [int(subject_id.removeprefix("cik:")) for subject_id in subject_ids]
    draft.filings.load("cik", ciks)
    accessions = {header.accession for cik in ciks for header in draft.filings.where("cik", cik)}
    draft.versions.load("id", accessions)
    windows = []
    for accession in accessions:
        if draft.versions.where("id", accession):
            versions = draft.history(accession)
            spells = belief_windows(versions, [[version.is_filing] for version in versions])[True]
            windows += [(accession, *spell) for spell in spells]
    schema = pl.Schema({"memory_id": pl.String, "since": pl.Int64, "until": pl.Int64})
    return pl.DataFrame(windows, schema=schema, orient="row").cast({"since": _TIME, "until": _TIME})


def _latest(headers: Iterable[FilingRow]) -> list[FilingRow]:
    """The last load of each filing and company."""
    return list({(h.accession, h.cik): h for h in sorted(headers, key=lambda h: (h.cik, h.seq))}.values())


def _is_news(draft: Draft, header: FilingRow) -> bool:
    return all(replace(known, seq=0) != header for known in _latest(draft.filings.where("accession", header.accession)))


def _company(cik: int, name: str | None) -> EntityRow:
    return identity.declared(Entity(name=name or f"cik:{cik}", type="org", keys=Keys(cik=cik)))


def _store_company(draft: Draft, cik: int, names: Collection[str | None]) -> None:
    """A company goes by the name on its latest filing. The others are aliases."""
    for name in sorted(names, key=str):
        company = entities.resolve(draft, _company(cik, name))
    named = [header for header in _latest(draft.filings.where("cik", cik)) if header.company]
    name = max(named, key=lambda header: (header.filed, header.accession)).company if named else None
    if name and name.strip() != company.name:
        entities.store(draft, identity.renamed(company, name.strip()), [company])


def _store_memory(draft: Draft, accession: str, stamp: Stamp) -> None:
    registrants = _latest(draft.filings.where("accession", accession))
    history = draft.history(accession)
    first = next((version for version in history if version.change == "filing"), stamp)
    at = filing_time(registrants[0].filed)
    change = MemoryRow(
        id=accession,
        text=describe(registrants),
        type="fact",
        source="sec",
        entity_ids=tuple(f"cik:{header.cik}" for header in registrants),
        is_filing=True,
        created_at=at,
        at=at,
        change="filing",
        given=("text", "type", "source", "entity_ids", "is_filing"),
        event_id=first.event_id,
        seq=first.seq,
    )
    versions = extraction.revise(draft, [*(version for version in history if version.change != "filing"), change])
    if draft.heat.get(accession):
        reinforcement.follow(draft, versions[-1])
    else:
        reinforcement.on_write(draft, versions[-1], at)


def _concept_ids(filings: Filings) -> list[str]:
    return sorted(filings.assertions["object_id"].unique())


def _concept(concept_id: str) -> EntityRow:
    return identity.concept(concept_id.removeprefix("xbrl:"))
