"""Commands that move memory in and out as files."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from .options import BrainName, Json, Model, Store, existing, writable
from .output import complain, counted, plain, print_json, progress

app = typer.Typer()

Dates = Annotated[Literal["day-first", "month-first"] | None, typer.Option(help="How to read 01/02/2024.")]


@app.command()
def ingest(
    file: Annotated[Path, typer.Argument(help="JSON Lines of events, or - for standard input.")],
    dates: Dates = None,
    store: Store = None,
    brain: BrainName = None,
    model: Model = None,
    as_json: Json = False,
) -> None:
    """Load a file of events. Good lines are stored, bad ones reported; a second run adds nothing."""
    with progress("events") as advance:
        report = writable(store, brain, model).ingest(file, advance, dates=dates)
    for number, reason in report.refused.items():
        complain(f"line {number}: {reason}")
    if as_json:
        print_json(report)
    else:
        print(f"{report.stored:,} stored, {report.duplicates:,} already there, {len(report.refused):,} refused")
    raise typer.Exit(bool(report.refused))


@app.command("import")
def import_files(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files, folders or zips.")],
    user: Annotated[str | None, typer.Option(help="Whose they are, where the file does not say.")] = None,
    dates: Dates = None,
    store: Store = None,
    brain: BrainName = None,
    model: Model = None,
    as_json: Json = False,
) -> None:
    """Import ChatGPT, Claude and Mem0 exports, tables and notes. A second run adds only what is new."""
    with progress("memories") as advance:
        report = writable(store, brain, model).import_files(paths, user=user, dates=dates, progress=advance)
    for place, reason in report.errors.items():
        complain(f"{place}: {reason}")
    if as_json:
        print_json(report)
    else:
        print(f"{report.added:,} added, {report.known:,} already there, {len(report.errors):,} with errors")
        for reason, count in report.skipped.items():
            print(f"Skipped {count:,} {reason}")
    raise typer.Exit(bool(report.errors))


@app.command()
def export(
    file: Annotated[Path, typer.Argument(help="Gzipped if it ends in .gz; - is standard output.")] = Path("-"),
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The same as FILE.")] = None,
    store: Store = None,
    brain: BrainName = None,
) -> None:
    """Write a brain as events. `ingest` loads them into an equal brain."""
    path = output or file
    with progress("events") as advance:
        count = existing(store, brain).export(path, advance)
    if str(path) != "-":
        print(f"Wrote {counted(count, 'event')} to {plain(path)}")


@app.command()
def backup(
    destination: Annotated[Path, typer.Argument(help="A folder, which opens as a store.")],
    store: Store = None,
    brain: BrainName = None,
) -> None:
    """Copy a brain's latest commit, while writers go on. Prints where the copy is."""
    print(plain(existing(store, brain).backup(destination)))
