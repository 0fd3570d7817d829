"""Commands that write and read memories."""

from pathlib import Path
from typing import Annotated

import typer

from .frames import Format, FormatOption, Output, emit
from .options import AsOf, BrainName, Json, Model, Store, User, existing, writable
from .output import complain, plain, print_json, print_table, progress

app = typer.Typer()

Tags = Annotated[list[str] | None, typer.Option("--tag", help="A tag; repeat for more.")]
Type = Annotated[str | None, typer.Option(help="episodic, semantic, insight, preference, procedural or fact.")]

_FACT_COLUMNS = ["subject", "predicate", "object", "literal", "value", "unit", "period_start"]
_FACT_COLUMNS += ["valid_from", "valid_to", "approximate", "known_from", "user", "memory_id"]


@app.command()
def demo() -> None:
    """Take a short tour, on a temporary brain. Needs no broker and no download."""
    from ..demo import tour

    tour()


@app.command()
def remember(
    text: str,
    id: Annotated[str | None, typer.Option(help="An id that exists updates that memory.")] = None,
    type: Type = None,
    user: Annotated[str | None, typer.Option(help="Whose memory it is.")] = None,
    tags: Tags = None,
    entities: Annotated[list[str] | None, typer.Option("--entity", help="What it is about; repeat for more.")] = None,
    at: Annotated[str | None, typer.Option(help="When it happened [now].")] = None,
    author: Annotated[str | None, typer.Option(help="Who said it.")] = None,
    source: Annotated[str | None, typer.Option(help="Where it came from.")] = None,
    pinned: Annotated[bool | None, typer.Option("--pinned/--unpinned", help="A pinned memory never cools.")] = None,
    supersedes: Annotated[str | None, typer.Option(help="The id of a memory that this one replaces.")] = None,
    store: Store = None,
    brain: BrainName = None,
    model: Model = None,
    as_json: Json = False,
) -> None:
    """Store a memory and print its id."""
    fields = {"text": text, "id": id, "type": type, "user": user, "tags": tags or None, "entities": entities or None}
    fields |= {"at": at, "author": author, "source": source, "supersedes": supersedes}
    [memory_id] = writable(store, brain, model).remember_many([{**fields, "pinned": pinned}])
    if as_json:
        print_json({"id": memory_id})
    else:
        print(plain(memory_id))


@app.command()
def forget(id: str, store: Store = None, brain: BrainName = None) -> None:
    """Take a memory out of search and the graph. Its history stays."""
    existing(store, brain).forget(id)


@app.command()
def search(
    query: str,
    k: Annotated[int, typer.Option("-k", "--k", "--limit", help="How many hits.")] = 10,
    user: User = None,
    type: Type = None,
    tags: Tags = None,
    as_of: AsOf = None,
    now: Annotated[str | None, typer.Option(help="The time at which heat is read [now].")] = None,
    store: Store = None,
    brain: BrainName = None,
    as_json: Json = False,
) -> None:
    """Find memories. Changes nothing."""
    hits = existing(store, brain).search(query, k, user=user, type=type, tags=tags, as_of=as_of, now=now)
    if as_json:
        print_json(hits)
    elif hits:
        rows = [(f"{hit.score:.2f}", f"{hit.heat:.2f}", hit.id, hit.at.date(), hit.user, hit.text) for hit in hits]
        print_table(["score", "heat", "id", "at", "user", "text"], rows)
    else:
        print("No memory matches.")


@app.command()
def facts(
    entity: Annotated[str, typer.Argument(help="A name, alias, ticker or id, such as cik:320193.")],
    predicate: Annotated[str | None, typer.Option(help="Only this predicate, such as works_at.")] = None,
    object: Annotated[str | None, typer.Option(help="Only this object, such as NetIncomeLoss.")] = None,
    user: User = None,
    as_of: AsOf = None,
    known_at: Annotated[str | None, typer.Option(help="Move only the time of belief.")] = None,
    store: Store = None,
    brain: BrainName = None,
    as_json: Json = False,
    format: FormatOption = None,
    output: Output = None,
) -> None:
    """Show what is known about an entity. For an SEC fact, memory_id is the filing's accession number."""
    frame = existing(store, brain).facts(entity, predicate, object, user=user, as_of=as_of, known_at=known_at)
    emit(frame, Format.json if as_json else format, output, _FACT_COLUMNS)


@app.command()
def ingest(
    file: Annotated[Path, typer.Argument(help="JSON Lines of events, or - for standard input.")],
    store: Store = None,
    brain: BrainName = None,
    model: Model = None,
    as_json: Json = False,
) -> None:
    """Load a file of events. Good lines are stored, bad ones reported; a second run adds nothing."""
    with progress("events") as advance:
        report = writable(store, brain, model).ingest(file, advance)
    for number, reason in report.refused.items():
        complain(f"line {number}: {reason}")
    if as_json:
        print_json(report)
    else:
        print(f"{report.stored:,} stored, {report.duplicates:,} already there, {len(report.refused):,} refused")
    raise typer.Exit(1 if report.refused else 0)
