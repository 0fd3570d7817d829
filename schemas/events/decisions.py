"""Events that trace an agent's decisions."""

from typing import Annotated, Literal

from msgspec import Meta

from .base import MAX_TEXT_BYTES, Event, Id, Label, Name, check_text, digest_id

Outcome = Literal["success", "failure"]
LessonType = Literal["advice", "ban", "exception"]

Prose = Annotated[str, Meta(max_length=MAX_TEXT_BYTES)]
Seconds = Annotated[float, Meta(ge=0, le=1e9)]


class Run(Event, tag="run", kw_only=True):
    """Names one run of a harness. Given fields replace, omitted ones stay."""

    id: Id
    goal: Prose | None = None
    agent: Label | None = None


class Item(Event, tag="item", kw_only=True):
    """A piece of work. It keeps its id from run to run. Given fields replace, omitted ones stay."""

    id: Id
    category: Name | None = None
    text: Prose | None = None
    run: Id | None = None
    depends_on: list[Id] | None = None


class Attempt(Event, tag="attempt", kw_only=True):
    """One try at an item, with what informed it. It is recorded once it has an outcome, and never changes."""

    id: Id | None = None
    item: Id
    run: Id
    outcome: Outcome
    approach: Prose | None = None
    evaluation: Prose | None = None
    reflection: Prose | None = None
    alternatives: list[Prose] | None = None
    prompt: Prose | None = None
    model: Label | None = None
    memories: list[Id] | None = None
    lessons: list[Id] | None = None
    seconds: Seconds | None = None

    @property
    def attempt_id(self) -> str:
        return self.id or digest_id(self.event_id or "")


class SaveLesson(Event, tag="lesson", kw_only=True):
    """Advice, a ban, or an exception that `waives` a ban, for one `item` or else the whole category."""

    id: Id | None = None
    category: Name
    text: str
    type: LessonType | None = None
    item: Id | None = None
    attempts: list[Id] | None = None
    waives: Id | None = None
    retired: bool | None = None

    def __post_init__(self) -> None:
        check_text(self.text)
        if self.waives and self.type != "exception":
            raise ValueError("only an exception `waives` a ban")

    @property
    def lesson_id(self) -> str:
        """By default from its content, so that saving a lesson twice stores it once."""
        return self.id or digest_id(repr((self.category, self.type or "advice", self.text, self.waives and self.item)))


class Observation(Event, tag="outcome", kw_only=True):
    """How a piece of work went, for a harness that records no attempts."""

    category: Name
    outcome: Outcome
    attempts: Annotated[int, Meta(ge=1, le=1_000_000)] | None = None
    seconds: Seconds | None = None
