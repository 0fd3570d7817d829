"""The text form of a context block, and how to recognise one that comes back as a write."""

import re

OPEN = "<memory-context>"
CLOSE = "</memory-context>"

_BLOCK = re.compile(rf"{OPEN}(?:(?!{OPEN}).)*?{CLOSE}", re.DOTALL)
_ITEM = re.compile(r"^[ \t]*- \[.{1,512}? · \d{4}-\d\d-\d\d · [^\]\n]+\] .*\n?", re.MULTILINE)


def item_line(memory_id: str, day: str, why: str, text: str) -> str:
    """One line, in which no text can end the block or pose as another item."""
    return one_line(f"- [{memory_id} · {day} · {why}] {text}")


def one_line(text: str) -> str:
    return " ".join(text.split()).replace(CLOSE, "<\\/memory-context>").replace(OPEN, "<\\memory-context>")


def without_blocks(text: str) -> str:
    """What is left of a text without context blocks, whole or as loose items."""
    if OPEN not in text and " · " not in text:
        return text
    rest = _ITEM.sub("", _BLOCK.sub("", text))
    return text if rest == text else rest.replace(OPEN, "").replace(CLOSE, "").strip()
