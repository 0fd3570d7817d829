"""Commands for chats."""

from typing import Annotated

import typer

from ...schemas.errors import Refused
from .options import BrainName, Json, Model, Store, User, existing, writable
from .output import on_terminal, plain, print_records

app = typer.Typer(help="Chats, and the memories that they become.")

Owner = Annotated[str | None, typer.Option("--user", help="Whose chat it is.")]


@app.command()
def add(
    chat: str,
    text: str,
    user: Owner = None,
    author: Annotated[str | None, typer.Option(help="Who said it.")] = None,
    at: Annotated[str | None, typer.Option(help="When [now].")] = None,
    store: Store = None,
    brain: BrainName = None,
    model: Model = None,
) -> None:
    """Add a turn, and print its id."""
    print(plain(writable(store, brain, model).add_turn(chat, text, user=user, author=author, at=at)))


@app.command("list")
def list_chats(user: User = None, store: Store = None, brain: BrainName = None, as_json: Json = False) -> None:
    """List the chats, the most recent first."""
    print_records(existing(store, brain).chats(user=user), ["chat", "user", "at", "tags"], as_json)


@app.command()
def show(chat: str, user: User = None, store: Store = None, brain: BrainName = None, as_json: Json = False) -> None:
    """Show a chat's turns."""
    print_records(existing(store, brain).turns(chat, user=user), ["id", "at", "synced", "author", "text"], as_json)


@app.command()
def sync(chat: str, user: Owner = None, store: Store = None, brain: BrainName = None) -> None:
    """Make memories of the turns that have none yet."""
    existing(store, brain).sync(chat, user=user)


@app.command()
def delete(
    chat: str,
    keep: Annotated[bool | None, typer.Option("--keep-memories/--forget-memories", help="Asked if not given.")] = None,
    user: Owner = None,
    store: Store = None,
    brain: BrainName = None,
) -> None:
    """Delete a chat, and keep or forget what was said in it."""
    opened = existing(store, brain)
    if keep is None:
        if not on_terminal():
            raise Refused("say what becomes of the chat's memories: --keep-memories or --forget-memories")
        keep = typer.confirm("Keep what was said as memories?", default=None)
    opened.delete_chat(chat, user=user, keep_memories=keep)
