"""LoCoMo recall@10 through the public API with default settings, beside BM25 and Mem0."""

import json
import tempfile
import time
from pathlib import Path
from typing import Any

from emberline import Brain

from .harness import peer
from .locomo import CATEGORIES, Conversation, conversations, recall

FITTED_ON = 3
"""The default weights were fitted to this many conversations; the others are held out."""


def emberline(sample: list[Conversation], store: str) -> dict[str, Any]:
    answers, adding, searching = [], 0.0, 0.0
    for conversation in sample:
        brain, start = Brain(store, conversation.name), time.perf_counter()
        brain.remember_many(conversation.memories)
        added = time.perf_counter()
        answers += [[hit.id for hit in brain.search(question.text)] for question in conversation.questions]
        adding, searching = adding + added - start, searching + time.perf_counter() - added
    return {"answers": answers, "adding": adding, "searching": searching}


def main() -> None:
    sample = conversations()
    questions = [question for conversation in sample for question in conversation.questions]
    fitted = sum(len(conversation.questions) for conversation in sample[:FITTED_ON])
    groups = {"all": range(len(questions)), "held out": range(fitted, len(questions))}
    groups |= {
        name: [i for i, q in enumerate(questions) if q.category == number] for number, name in CATEGORIES.items()
    }
    print(" " * 24, *(f"{name:>11}" for name in [*groups, "adds/s", "ms/search"]))
    print(f"{'questions':24}", *(f"{len(members):11}" for members in groups.values()))
    with tempfile.TemporaryDirectory() as scratch:
        task = Path(scratch, "task.json")
        task.write_text(json.dumps([(c.memories, [question.text for question in c.questions]) for c in sample]))
        systems = {"Emberline": None, "BM25": "bm25", "Mem0": "mem0", "Mem0, spaCy and BM25": "mem0+"}
        for label, name in systems.items():
            run = peer("locomo_peers.py", name, task) if name else emberline(sample, scratch)
            if run is None:
                print(f"{label:24} needs spaCy's en_core_web_sm in the peers' environment")
                continue
            figures = [recall([questions[i] for i in g], [run["answers"][i] for i in g]) for g in groups.values()]
            figures += [sum(len(c.memories) for c in sample) / run["adding"], 1000 * run["searching"] / len(questions)]
            print(f"{label:24}", *(f"{figure:11.1f}" for figure in figures), flush=True)
