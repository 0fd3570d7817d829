"""The audit command."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from .options import BrainName, Store, existing
from .output import to_json, write_out

app = typer.Typer()


@app.command()
def audit(
    run: Annotated[str, typer.Argument(metavar="RUN|verify", help="A run's id, or verify to check the journal.")],
    format: Annotated[Literal["prov", "html"] | None, typer.Option(help="[prov, or html if --output ends so]")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write to this file.")] = None,
    store: Store = None,
    brain: BrainName = None,
) -> None:
    """Export a run's chain of custody, or check the journal. The export is W3C PROV-JSON or HTML."""
    opened = existing(store, brain)
    if run == "verify" and not (format or output):
        head = opened.verify()
        print(f"The journal is intact: {head.seq:,} entries, ending in {head.hash}")
    elif format == "html" or (format is None and output and output.suffix.lower() in (".html", ".htm")):
        write_out(opened.decisions.audit_report(run).encode(), output)
    else:
        write_out(to_json(opened.decisions.audit(run)) + b"\n", output)
