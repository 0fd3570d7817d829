"""The events: one model each, which also gives its JSON Schema.

`null` means the same as leaving a field out. Checks that need no brain happen here, on decoding.
"""

import math
import re
from datetime import date
from hashlib import blake2b, sha256
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from .errors import Refused
from .times import Time, parse_time

MAX_TEXT_BYTES = 100_000
MAX_EVENT_BYTES = 900_000
MAX_METADATA_DEPTH = 16
MAX_CIK = 9_999_999_999
ACCESSION = "^[0-9]{10}-[0-9]{2}-[0-9]{6}$"
BRAIN_NAME = "[a-z0-9][a-z0-9_-]{0,62}"

_is_brain_name = re.compile(BRAIN_NAME).fullmatch

MemoryType = Literal["episodic", "semantic", "insight", "preference", "procedural", "fact"]
Status = Literal["confirmed", "pending", "superseded", "folded", "forgotten"]
EntityType = Literal["person", "org", "product", "location", "concept", "event", "document"]

Verdict = Literal["exact", "numeric_template_diff", "review"]
Source = Literal["companyfacts", "datasets"]

Id = Annotated[str, Meta(min_length=1, max_length=512)]
Name = Annotated[str, Meta(pattern=r"\S", max_length=1024)]
Label = Annotated[str, Meta(max_length=4096)]
Predicate = Annotated[str, Meta(pattern=r"^[a-z][a-z0-9]*(_[a-z0-9]+)*$(?!\n)", max_length=128)]
Weight = Annotated[float, Meta(ge=0, le=1)]
Cik = Annotated[int, Meta(ge=1, le=MAX_CIK)]
Accession = Annotated[str, Meta(pattern=ACCESSION, max_length=20)]


def check_brain_name(name: object) -> str:
    if not isinstance(name, str) or not _is_brain_name(name):
        raise Refused(f"the brain name {name!r:.80} does not match {BRAIN_NAME}")
    return name


def filing_time(filed: date) -> Time:
    """Many filings come after the market's close, so one counts as known only at the end of its day."""
    return parse_time(filed, end_of_day=True)


def digest_id(text: str | bytes) -> str:
    """A short id that depends on `text` alone."""
    return blake2b(text.encode() if isinstance(text, str) else text, digest_size=12).hexdigest()


def content_hash(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:32]


def pair_id(a: str, b: str) -> str:
    return digest_id(repr(sorted((a, b))))[:16]


class Model(msgspec.Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A part of an event."""


class Keys(Model):
    """Authoritative keys. Two entities with different values of one key are never the same."""

    cik: Cik | Annotated[str, Meta(pattern=r"^(?!0+$)[0-9]{1,10}$")] | None = None
    email: Name | None = None
    handle: Name | None = None


class Entity(Model):
    """Declares a person, organisation or other thing that a memory is about."""

    name: Name
    type: EntityType | None = None
    aliases: list[Name] | None = None
    keys: Keys | None = None


class Fact(Model):
    """One assertion. Its object is an entity (`object`), text (`literal`) or a number (`value`)."""

    subject: Name | Entity
    predicate: Predicate
    object: Name | Entity | int | float | bool | None = None
    literal: Label | int | float | bool | None = None
    value: float | None = None
    unit: Name | None = None
    weight: Weight | None = None
    valid_from: Time | None = None
    valid_to: Time | None = None

    def __post_init__(self) -> None:
        if self.object is not None and self.literal is not None:
            raise ValueError("a fact has an `object` or a `literal`, not both")
        if self.object is None and self.literal is None and self.value is None:
            raise ValueError("a fact needs an `object`, a `literal` or a `value`")
        if isinstance(self.object, int | float):
            self.object, self.literal = None, self.object
        if isinstance(self.literal, int | float):
            if self.value is None and not isinstance(self.literal, bool):
                self.value = float(self.literal)
            self.literal = msgspec.json.encode(self.literal).decode()


class Event(Model, tag_field="kind", kw_only=True):
    """What every event has. Once it has arrived, all four fields are filled in."""

    v: Literal[1] | None = None
    brain: Annotated[str, Meta(extra_json_schema={"pattern": f"^{BRAIN_NAME}$"})]
    event_id: Id | None = None
    at: Time | None = None

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)


class Remember(Event, tag="remember", kw_only=True):
    """Stores a memory. With an id that exists it is an update: given fields replace, omitted ones stay."""

    id: Id | None = None
    text: str | None = None
    type: MemoryType | None = None
    user: Id | None = None
    author: Label | None = None
    source: Label | None = None
    chat: Label | None = None
    tags: list[Name] | None = None
    pinned: bool | None = None
    status: Literal["confirmed", "pending"] | None = None
    supersedes: Id | list[Id] | None = None
    metadata: dict[str, Any] | None = None
    entities: list[Name | Entity] | None = None
    facts: list[Fact] | None = None
    vector: Annotated[list[float], Meta(min_length=1, max_length=8192)] | None = None

    def __post_init__(self) -> None:
        if self.text is None:
            if self.id is None:
                raise ValueError("a new memory needs `text`")
        else:
            _check_text(self.text)
        if self.metadata and _deeper_than(self.metadata, MAX_METADATA_DEPTH):
            raise ValueError(f"`metadata` is nested more than {MAX_METADATA_DEPTH} levels deep")
        if self.vector and not 1e-15 < math.hypot(*self.vector) < 1e15:
            raise ValueError("`vector` is zero, or too large for 32-bit floats")

    @property
    def memory_id(self) -> str:
        return self.id or digest_id(self.event_id or "")


class Recall(Event, tag="recall", kw_only=True):
    """Says that memories were used. They are reinforced and their neighbours are warmed."""

    ids: list[Id]
    edges: list[Annotated[str, Meta(min_length=1, max_length=4096)]] | None = None


class Link(Event, tag="link", kw_only=True):
    """Makes two memories neighbours. A later link between them replaces the weight; 0 unlinks them."""

    a: Id
    b: Id
    weight: Weight | None = None

    def __post_init__(self) -> None:
        if self.a == self.b:
            raise ValueError(f"the memory {self.a!r} cannot be linked to itself")


class Forget(Event, tag="forget", kw_only=True):
    """Takes a memory out of search and the graph from `at` on. Its history stays."""

    id: Id


class Tag(Event, tag="tag", kw_only=True):
    """Changes a memory's tags. A suggested tag counts once it is accepted; removing it turns it down."""

    id: Id
    add: list[Name] | None = None
    remove: list[Name] | None = None
    suggest: list[Name] | None = None
    accept: list[Name] | None = None


class Shard(Event, tag="shard", kw_only=True):
    """Puts memories into a shard made by hand, or takes them out."""

    name: Name
    add: list[Id] | None = None
    remove: list[Id] | None = None


class Turn(Event, tag="turn", kw_only=True):
    """One message in a chat. Once synced it is an episodic memory, with the same id."""

    chat: Name
    text: str
    user: Id | None = None
    author: Label | None = None
    id: Id | None = None

    def __post_init__(self) -> None:
        _check_text(self.text)

    @property
    def memory_id(self) -> str:
        return self.id or digest_id(self.event_id or "")


class Sync(Event, tag="sync", kw_only=True):
    """Makes memories of the chat's turns that have none yet."""

    chat: Name
    user: Id | None = None


class DeleteChat(Event, tag="delete_chat", kw_only=True):
    """Deletes a chat. It either lives on as memories, or those are forgotten with it."""

    chat: Name
    user: Id | None = None
    keep_memories: bool


class Configure(Event, tag="configure", kw_only=True):
    """Changes the parameters that it names."""

    changes: dict[str, Any]

    def __post_init__(self) -> None:
        if _deeper_than(self.changes, MAX_METADATA_DEPTH):
            raise ValueError(f"`changes` is nested more than {MAX_METADATA_DEPTH} levels deep")


class Erase(Event, tag="erase", kw_only=True):
    """Destroys memories, by id or by user, with their history and whatever was derived from them."""

    ids: list[Id] | None = None
    user: Id | None = None

    def __post_init__(self) -> None:
        if not self.ids and self.user is None:
            raise ValueError("name the `ids` or the `user` to erase")


class Extraction(Event, tag="extraction", kw_only=True):
    """What a model found in the text that has this hash. The tags are suggestions."""

    id: Id
    content_hash: Id
    entities: list[Name | Entity] | None = None
    facts: list[Fact] | None = None
    tags: list[Name] | None = None


class Pair(Model):
    """Two memories, each with the sequence number of the version that was compared."""

    a: Id
    b: Id
    a_seq: int
    b_seq: int
    verdict: Verdict
    similarity: Weight

    def __post_init__(self) -> None:
        if self.a == self.b:
            raise ValueError("a pair needs two memories")


class Flag(Event, tag="flag", kw_only=True):
    """Puts possible duplicates in the review queue."""

    pairs: list[Pair]


class Review(Event, tag="review", kw_only=True):
    """Merges a pair, into `keep` if that is given, or keeps both for good."""

    pair_id: Id
    approve: bool
    keep: Id | None = None


class Derived(Model, kw_only=True):
    """An insight or a summary."""

    id: Id
    text: str
    type: Literal["insight", "semantic"]
    sources: Annotated[list[Id], Meta(min_length=1)]
    author: Label | None = None
    supersedes: list[Id] | None = None
    metadata: dict[str, str] | None = None

    def __post_init__(self) -> None:
        _check_text(self.text)


class Derive(Event, tag="derive", kw_only=True):
    """Stores memories that rest on the `inputs`, unless one of those is no longer at the given sequence number.

    With `fold`, the inputs move to cold storage, unless one was touched after `touched_by`.
    """

    inputs: dict[Id, int]
    memories: list[Derived] | None = None
    fold: bool | None = None
    touched_by: Time | None = None

    def __post_init__(self) -> None:
        made = [memory.id for memory in self.memories or ()]
        if len({*made, *self.inputs}) < len(made) + len(self.inputs):
            raise ValueError("each derived memory needs an id of its own")


class Reported(Model, kw_only=True):
    """One number in a filing. An instant, such as a balance, has no `start`."""

    concept: Annotated[str, Meta(pattern=r"^[^:\s]+:\S", max_length=1024)]
    unit: Name
    start: date | None = None
    end: date
    value: float


class Filing(Event, tag="filing", kw_only=True):
    """What one company reported in one SEC filing. A large filing comes in parts, which add up.

    With the `source` `datasets`, its periods are taken as rounded to month ends.
    """

    accession: Accession
    cik: Cik
    company: Name | None = None
    form: Name | None = None
    filed: date
    accepted: Time | None = None
    source: Source | None = None
    part: Annotated[int, Meta(ge=1)] | None = None
    parts: Annotated[int, Meta(ge=1)] | None = None
    facts: list[Reported]

    @property
    def known_from(self) -> Time:
        return filing_time(self.filed)


class Profile(Model, kw_only=True):
    """Something that the SEC says of a company. Of two holders of a ticker, or two SIC codes, the greater `edition`
    is current; with none, the later to arrive."""

    cik: Cik
    kind: Literal["ticker", "name", "sic"]
    value: Name
    edition: Annotated[int, Meta(ge=0, le=2**53)] | None = None


class Registry(Event, tag="registry", kw_only=True):
    """Companies' tickers, names and SIC codes, and when filings were accepted. They wait for their companies."""

    profiles: list[Profile] | None = None
    accepted: dict[Accession, Time] | None = None


class Load(Event, tag="load", kw_only=True):
    """Marks a bulk SEC load in the journal; the loaded rows carry its sequence number. Nobody can send one."""

    build: str
    """A digest of the build's inputs and filters."""
    done: int | None = None
    """How many of its members are wholly loaded; None once it has finished."""


Sendable = (
    Remember
    | Recall
    | Link
    | Forget
    | Tag
    | Shard
    | Turn
    | Sync
    | DeleteChat
    | Configure
    | Erase
    | Extraction
    | Flag
    | Review
    | Derive
    | Filing
    | Registry
)
Journaled = Sendable | Load


def _check_text(text: str) -> None:
    if not text.strip():
        raise ValueError("`text` is empty")
    if len(text.encode()) > MAX_TEXT_BYTES:
        raise ValueError(f"`text` is over the limit of {MAX_TEXT_BYTES // 1000} kB")


def _deeper_than(value: object, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    children = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_deeper_than(child, levels - 1) for child in children)
