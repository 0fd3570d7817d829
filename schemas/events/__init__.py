"""The events: one model each, which also gives its JSON Schema.

`null` means the same as leaving a field out. Checks that need no brain happen here, on decoding.
"""

from .base import (
    BRAIN_NAME,
    MAX_CIK,
    MAX_EVENT_BYTES,
    MAX_METADATA_DEPTH,
    MAX_TEXT_BYTES,
    Cik,
    EntityType,
    Event,
    Id,
    Label,
    MemoryType,
    Model,
    Name,
    Predicate,
    Status,
    Weight,
    check_brain_name,
    digest_id,
)
from .decisions import Attempt, Item, LessonType, Observation, Outcome, Run, SaveLesson
from .lifecycle import Derive, Derived, Erase, Extraction, Flag, Pair, Review, Verdict, content_hash, pair_id
from .memories import Configure, DeleteChat, Entity, Fact, Forget, Keys, Link, Recall, Remember, Shard, Sync, Tag, Turn
from .sec import ACCESSION, Accession, Filing, Load, Profile, Registry, Reported, Source, filing_time

Trace = Run | Item | Attempt | SaveLesson | Observation
_Memories = Remember | Recall | Link | Forget | Tag | Shard | Turn | Sync | DeleteChat | Configure
Sendable = _Memories | Erase | Extraction | Flag | Review | Derive | Filing | Registry | Trace
Journaled = Sendable | Load

__all__ = [
    "ACCESSION",
    "BRAIN_NAME",
    "MAX_CIK",
    "MAX_EVENT_BYTES",
    "MAX_METADATA_DEPTH",
    "MAX_TEXT_BYTES",
    "Accession",
    "Attempt",
    "Cik",
    "Configure",
    "DeleteChat",
    "Derive",
    "Derived",
    "Entity",
    "EntityType",
    "Erase",
    "Event",
    "Extraction",
    "Fact",
    "Filing",
    "Flag",
    "Forget",
    "Id",
    "Item",
    "Journaled",
    "Keys",
    "Label",
    "LessonType",
    "Link",
    "Load",
    "MemoryType",
    "Model",
    "Name",
    "Observation",
    "Outcome",
    "Pair",
    "Predicate",
    "Profile",
    "Recall",
    "Registry",
    "Remember",
    "Reported",
    "Review",
    "Run",
    "SaveLesson",
    "Sendable",
    "Shard",
    "Source",
    "Status",
    "Sync",
    "Tag",
    "Trace",
    "Turn",
    "Verdict",
    "Weight",
    "check_brain_name",
    "content_hash",
    "digest_id",
    "filing_time",
    "pair_id",
]
