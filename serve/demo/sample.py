"""Sample brains for the console. The people, companies and figures are made up; dates count back from today."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any

from ...client.brain import Brain
from ...schemas.config import NO_MODEL

Event = dict[str, Any]

_PEOPLE = ("Ada", "Grace", "Linus", "Mina")
_GLOBEX = {"name": "Globex", "type": "org", "keys": {"cik": 9_900_001}}
_TYPES = {"Initech": "org", "Orion": "product", "Ledger": "product", "Lisbon": "location", "Austin": "location"}

# id, days ago, type, user, text, tags
_NOTES = [
    ("outage", 120, "semantic", "ada", "The billing outage began with a full disk on Orion", ["incident"]),
    ("logs", 130, "semantic", "ada", "Orion keeps its logs for 90 days", ["ops"]),
    ("release", 200, "procedural", "ada", "To release Ledger, tag the commit and wait for the canary", ["ops"]),
    ("rollback", 75, "procedural", "grace", "Roll Ledger back before debugging a failed canary", ["ops"]),
    ("theme", 160, "preference", "ada", "Ada prefers dark mode and short answers", []),
    ("mornings", 40, "preference", "grace", "Grace likes design reviews in the morning", []),
    ("allergy", 300, "fact", "grace", "Grace is allergic to peanuts", ["health"]),
    ("lunch", 2, "episodic", "ada", "Ada had soup for lunch with Linus", []),
    ("offsite", 18, "episodic", "grace", "The offsite in Lisbon ended with a vote to rewrite invoicing", []),
    ("port", 55, "semantic", "ada", "The staging server listens on port 9077", ["ops"]),
    ("port-again", 9, "semantic", "ada", "the staging server listens on port 9077.", []),
    ("budget", 35, "semantic", "grace", "The cloud budget for the billing team is 40,000 dollars a month", ["finance"]),
    ("budget-2", 4, "semantic", "grace", "The cloud budget for the billing team is 55,000 dollars a month", []),
    ("friday", 85, "semantic", "ada", "Database migrations on the billing cluster are allowed on Fridays", ["ops"]),
    ("friday-2", 6, "semantic", "ada", "Database migrations on the billing cluster are not allowed on Fridays", []),
    ("pager", 25, "semantic", "ada", "Mina carries the pager for Orion in odd weeks", ["incident"]),
]
# days ago, subject, predicate, object
_FACTS = [
    (900, "Ada", "works_at", "Initech"),
    (880, "Ada", "lives_in", "Austin"),
    (700, "Ada", "knows", "Linus"),
    (420, "Ada", "works_at", "Globex"),
    (410, "Ada", "reports_to", "Grace"),
    (380, "Ada", "lives_in", "Lisbon"),
    (250, "Ada", "maintains", "Orion"),
    (90, "Ada", "mentors", "Mina"),
    (800, "Grace", "works_at", "Globex"),
    (690, "Linus", "works_at", "Initech"),
    (600, "Globex", "located_in", "Lisbon"),
    (240, "Ledger", "runs_on", "Orion"),
]
_RECALLS = {"outage": (96, 71, 44, 12), "release": (150, 110, 60, 21, 3), "theme": (80, 20), "port": (30,)}
_CHATS = {
    ("disk-alerts", "ada", 3): [
        "Why did Orion page Mina twice last night?",
        "The disk passed 90% both times. Log rotation runs only at midnight.",
        "Make it hourly, and note that in the runbook.",
    ],
    ("trip-planning", "grace", 11): [
        "Book a restaurant for the team in Lisbon.",
        "I found one near the office with a menu free of peanuts. Is Thursday at eight good?",
    ],
}
_REVENUE = (310, 352, 418, 466, 541, 603, 688)
"""In millions, for the last seven fiscal years."""
_RESTATED = {2: 391, 4: 559}


def write_brains(store: Path) -> None:
    with Brain(store, "demo", embedding_model=NO_MODEL) as brain:
        dated = sorted([*_facts(), *_memories(), *_chats()], key=lambda event: event["at"])
        brain.send([*_filings(), *dated, *_run(), *_waiting()])
        brain.tick(force=True)
    with Brain(store, "support", embedding_model=NO_MODEL) as brain:
        brain.remember("Initech asked for invoices in euros", entities=[_entity("Initech")], at=_ago(14))


def _ago(days: float) -> datetime:
    return datetime.now(UTC) - timedelta(days=days)


def _entity(name: str) -> Event:
    return _GLOBEX if name == "Globex" else {"name": name, "type": "person" if name in _PEOPLE else _TYPES[name]}


def _facts() -> Iterator[Event]:
    for days, subject, predicate, target in _FACTS:
        fact = {"subject": _entity(subject), "predicate": predicate, "object": _entity(target)}
        text = f"{subject} {predicate.replace('_', ' ')} {target}"
        yield {"text": text, "type": "fact", "user": "ada", "facts": [fact], "at": _ago(days)}


def _memories() -> Iterator[Event]:
    for memory_id, days, kind, user, text, tags in _NOTES:
        yield {"id": memory_id, "text": text, "type": kind, "user": user, "tags": tags, "at": _ago(days)}
    for memory_id, recalls in _RECALLS.items():
        yield from ({"kind": "recall", "ids": [memory_id], "at": _ago(days)} for days in recalls)
    yield {"id": "allergy", "pinned": True, "at": _ago(299)}
    corrected = "The billing outage began with a full disk on Orion, after log rotation stopped"
    yield {"id": "outage", "text": corrected, "source": "postmortem 14", "at": _ago(105)}
    yield {"kind": "link", "a": "outage", "b": "release", "at": _ago(100)}
    yield {"kind": "tag", "id": "outage", "suggest": ["postmortem", "storage"], "at": _ago(10)}
    yield {"kind": "shard", "name": "On call", "add": ["outage", "logs", "pager"], "at": _ago(10)}
    yield {"text": "Linus may move to Lisbon in the spring", "user": "ada", "status": "pending", "at": _ago(1)}
    for week, how in enumerate(("before work", "at the lido", "with Mina", "in the rain", "after a long review"), 1):
        text = f"Grace went swimming {how}"
        yield {"text": text, "type": "episodic", "user": "grace", "at": _ago(7 * week)}


def _chats() -> Iterator[Event]:
    for (chat, user, days), turns in _CHATS.items():
        for number, text in enumerate(turns):
            author, at = "assistant" if number % 2 else user.title(), _ago(days - number / 1000)
            yield {"kind": "turn", "chat": chat, "user": user, "author": author, "text": text, "at": at}


def _waiting() -> Iterator[Event]:
    """A turn that is not synced yet."""
    turn = {"chat": "disk-alerts", "user": "ada", "author": "assistant", "text": "Done: rotation now runs every hour."}
    yield {"kind": "configure", "changes": {"context": {"auto_sync": False}}}
    yield {"kind": "turn", **turn, "at": _ago(2.9)}
    yield {"kind": "configure", "changes": {"context": {"auto_sync": True}}}


def _filings() -> Iterator[Event]:
    first = _ago(60).year - len(_REVENUE)

    def year(number: int, millions: int) -> list[Event]:
        period = {"unit": "USD", "start": date(first + number, 1, 1), "end": date(first + number, 12, 31)}
        shares = {"Revenues": 1, "GrossProfit": 0.6, "NetIncomeLoss": 0.1}
        return [{"concept": f"us-gaap:{c}", "value": round(millions * 1e6 * s), **period} for c, s in shares.items()]

    for number, millions in enumerate(_REVENUE):
        filed = date(first + number + 1, 2, 20)
        restated = year(number - 1, _RESTATED[number - 1]) if number - 1 in _RESTATED else []
        header = {"accession": f"0009900001-{filed:%y}-000001", "form": "10-K", "filed": filed}
        facts = [*year(number, millions), *restated]
        yield {"kind": "filing", "cik": 9_900_001, "company": "Globex", **header, "facts": facts}


def _run() -> Iterator[Event]:
    run = "invoice-migration"
    yield {"kind": "run", "id": run, "goal": "Move invoices to the new schema", "agent": "planner", "at": _ago(5)}
    item = {"kind": "item", "run": run, "category": "migration"}
    yield item | {"id": "add-column", "text": "Add a currency column to invoices"}
    yield item | {"id": "backfill", "text": "Fill the column for old invoices", "depends_on": ["add-column"]}
    tried = {"kind": "attempt", "run": run, "item": "backfill"}
    yield tried | {
        "item": "add-column",
        "outcome": "success",
        "approach": "Add it as nullable, on a Tuesday",
        "memories": ["friday-2"],
        "seconds": 42,
        "at": _ago(4.99),
    }
    yield tried | {
        "id": "backfill-1",
        "outcome": "failure",
        "approach": "One UPDATE over the whole table",
        "evaluation": "The write-ahead log filled the disk",
        "reflection": "Orion has run out of disk before",
        "alternatives": ["Update in batches", "Copy to a new table"],
        "seconds": 610,
        "at": _ago(4.98),
    }
    lesson = {"id": "batches", "category": "migration", "text": "Backfill in batches of 10,000 rows"}
    yield {"kind": "lesson", **lesson, "attempts": ["backfill-1"], "at": _ago(4.97)}
    yield tried | {
        "outcome": "success",
        "approach": "Update in batches, watching the disk",
        "evaluation": "All 2.1 million rows have a currency",
        "memories": ["outage"],
        "lessons": ["batches"],
        "seconds": 380,
        "at": _ago(4.96),
    }
