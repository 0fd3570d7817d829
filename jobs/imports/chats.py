"""Reads the `conversations.json` of ChatGPT's and Claude's data exports."""

from collections.abc import Iterator
from typing import Any

import msgspec

from .entries import Entry, Found, Skip


class _Content(msgspec.Struct):
    parts: list[Any] | None = None


class _GptMessage(msgspec.Struct):
    author: dict[str, Any] | None = None
    content: _Content | None = None
    create_time: float | None = None
    recipient: str | None = None
    metadata: dict[str, Any] | None = None


class _Node(msgspec.Struct):
    message: _GptMessage | None = None
    parent: str | None = None


class _ClaudeMessage(msgspec.Struct):
    uuid: str | None = None
    sender: str | None = None
    text: str | None = None
    content: list[dict[str, Any]] | None = None
    created_at: str | None = None


class _Conversation(msgspec.Struct):
    id: str | None = None
    conversation_id: str | None = None
    uuid: str | None = None
    title: str | None = None
    name: str | None = None
    create_time: float | None = None
    created_at: str | None = None
    current_node: str | None = None
    mapping: dict[str, _Node] | None = None
    chat_messages: list[_ClaudeMessage] | None = None


def is_conversation(record: object) -> bool:
    return isinstance(record, dict) and ("mapping" in record or "chat_messages" in record)


def read(record: object, place: str) -> Iterator[Found]:
    try:
        conversation = msgspec.convert(record, _Conversation, strict=False)
    except msgspec.ValidationError as error:
        yield Skip(place, f"not a conversation: {error}", is_error=True)
        return
    source = "claude" if conversation.mapping is None else "chatgpt"
    title = conversation.title or conversation.name
    chat = conversation.conversation_id or conversation.id or conversation.uuid or title or place
    for message_id, author, text, at in _claude(conversation) if source == "claude" else _chatgpt(conversation):
        if author is None or not text.strip():
            yield Skip(place, "system and tool messages" if author is None else "messages without text")
            continue
        fields = {"text": text, "author": author, "chat": chat, "at": at, "type": "episodic", "source": source}
        yield Entry(
            place, fields | {"metadata": title and {"title": title}}, message_id and f"{source}:{chat}:{message_id}"
        )


_Message = tuple[str | None, str | None, str, object]
"""Id, author (None for what no person saw), text and time."""


def _chatgpt(conversation: _Conversation) -> Iterator[_Message]:
    """The active branch. Each edit and regeneration leaves another in the tree."""
    nodes, branch = conversation.mapping or {}, dict[str, _Node]()
    node_id = conversation.current_node
    if node_id not in nodes:  # take the newest leaf
        parents = {node.parent for node in nodes.values()}
        times = {
            id_: (node.message and node.message.create_time) or 0 for id_, node in nodes.items() if id_ not in parents
        }
        node_id = max(times, key=times.__getitem__, default=None)
    while node_id is not None and node_id in nodes and node_id not in branch:
        branch[node_id], node_id = nodes[node_id], nodes[node_id].parent
    at = conversation.create_time
    for node_id, node in reversed(branch.items()):
        if message := node.message:
            at, role = message.create_time or at, (message.author or {}).get("role")
            hidden = message.recipient not in (None, "all") or (message.metadata or {}).get(
                "is_visually_hidden_from_conversation"
            )
            # A part is text, a picture, or speech with its transcript.
            parts = [
                p.get("text") if isinstance(p, dict) else p for p in (message.content and message.content.parts) or ()
            ]
            text = "\n".join(part for part in parts if isinstance(part, str))
            yield node_id, role if role in ("user", "assistant") and not hidden else None, text, at


def _claude(conversation: _Conversation) -> Iterator[_Message]:
    at = conversation.created_at
    for message in conversation.chat_messages or ():
        at = message.created_at or at
        # `text` may be empty, or hold the thinking and tool calls too.
        blocks = [str(block.get("text") or "") for block in message.content or () if block.get("type") == "text"]
        text = "\n".join(blocks) if message.content else message.text or ""
        yield message.uuid, "user" if message.sender == "human" else "assistant", text, at
