"""The LoCoMo sample as memories and questions, and recall@10 over them.

The conversations and their labels are by Maharana, Lee, Tulyakov, Bansal, Barbieri and Fang (snap-research/LoCoMo).
"""

import gzip
import json
import re
import statistics
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from .harness import sample

CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}


class Question(NamedTuple):
    text: str
    category: int
    gold: list[str]


class Conversation(NamedTuple):
    name: str
    memories: list[dict[str, Any]]
    questions: list[Question]


def conversations() -> list[Conversation]:
    """One memory per turn: speaker, text and image caption. A question whose evidence names no turn is dropped."""
    found = []
    for raw in json.loads(gzip.decompress(sample("locomo/locomo5.json.gz").read_bytes())):
        memories = []
        for chat, turns in raw["conversation"].items():
            if isinstance(turns, list):
                when = raw["conversation"][f"{chat}_date_time"]
                at = datetime.strptime(when, "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC).isoformat()
                for turn in turns:
                    text = f"{turn['speaker']}: {turn['text']} {turn.get('blip_caption', '')}".strip()
                    memories.append(
                        {"id": turn["dia_id"], "text": text, "author": turn["speaker"], "chat": chat, "at": at}
                    )
        ids = {memory["id"] for memory in memories}
        questions = [
            Question(
                qa["question"], qa["category"], sorted(ids & set(re.findall(r"D\d+:\d+", " ".join(qa["evidence"]))))
            )
            for qa in raw["qa"]
            if qa["category"] in CATEGORIES
        ]
        found.append(Conversation(raw["sample_id"], memories, [question for question in questions if question.gold]))
    return found


def recall(questions: Iterable[Question], answers: Iterable[Sequence[str]]) -> float:
    """The mean share of a question's gold turns among the first ten returned, in percent."""
    pairs = zip(questions, answers, strict=True)
    return 100 * statistics.mean(len(set(q.gold) & set(ids[:10])) / len(q.gold) for q, ids in pairs)
