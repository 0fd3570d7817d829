"""Commands for SEC data."""

from pathlib import Path
from typing import Annotated

import typer

from .options import BrainName, Brokers, Model, Store, TopicPrefix, writable
from .output import progress

app = typer.Typer(help="Build brains from SEC data.")

Paths = Annotated[list[Path], typer.Argument(metavar="PATH...", help="companyfacts files, or folders of them.")]


@app.command()
def build(paths: Paths, store: Store = None, brain: BrainName = None, model: Model = None) -> None:
    """Load SEC files into a brain."""
    with progress("facts") as advance:
        report = writable(store, brain, model).build_sec(paths, advance)
    print(f"{report.facts:,} facts from {report.filings:,} filings")


@app.command()
def publish(paths: Paths, brokers: Brokers = None, topic_prefix: TopicPrefix = None, brain: BrainName = None) -> None:
    """Send SEC files to Kafka, as one event per filing."""
    from ...client.producer import Producer
    from ...jobs.sec.events import filing_events

    sent = 0
    with Producer(brokers, brain, topic_prefix=topic_prefix) as producer, progress("events") as advance:
        for event in filing_events(paths):
            producer.send([event])
            sent += 1
            advance(1)
    print(f"{sent:,} events published")
