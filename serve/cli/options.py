"""Options that several commands share."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from ...client.brain import Brain


def _or_from_root(context: typer.Context, parameter: typer.CallbackParam, value: Any) -> Any:
    """`--store` and `--brain` may also stand before the command."""
    return context.find_root().params.get(parameter.name or "") if value is None else value


Store = Annotated[
    str | None, typer.Option(callback=_or_from_root, help="The folder of brains [EMBERLINE_STORE, else ./brains].")
]
BrainName = Annotated[
    str | None, typer.Option("--brain", callback=_or_from_root, help="The brain [EMBERLINE_BRAIN, else default].")
]
Model = Annotated[
    str | None,
    typer.Option(
        "--embedding-model", help="For a new brain: a hub name, a folder or none [EMBERLINE_EMBEDDING_MODEL]."
    ),
]
Brokers = Annotated[str | None, typer.Option(help="Kafka's host:port, or several with commas [EMBERLINE_BROKERS].")]
TopicPrefix = Annotated[str | None, typer.Option(help="What topic names begin with [EMBERLINE_TOPIC_PREFIX].")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
User = Annotated[str | None, typer.Option(help="Only this user's.")]
AsOf = Annotated[str | None, typer.Option(help="As believed on this date or at this time.")]


def writable(store: str | None, brain: str | None, model: str | None = None) -> "Brain":
    from ...client.brain import Brain

    return Brain(store, brain, embedding_model=model)


def existing(store: str | None, brain: str | None) -> "Brain":
    opened = writable(store, brain)
    opened.require()
    return opened
