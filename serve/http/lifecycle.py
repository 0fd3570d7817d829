"""Routes for config, jobs, review, work for the caller's model, and decisions."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse

from ...jobs.tasks import Cited, Task
from ...schemas import events
from ...schemas.config import Config
from ...schemas.errors import Refused
from ...schemas.events import Id, Model, Name
from .memories import add_event_route
from .routing import (
    PREFIX,
    Administered,
    Body,
    Configured,
    Paged,
    Readable,
    Writable,
    access,
    answer,
    checked,
    event,
    takes,
    written,
)

router = APIRouter(prefix=PREFIX, tags=["lifecycle"])
decisions = APIRouter(prefix=f"{PREFIX}/decisions", tags=["decisions"])


class Answered(Model):
    memory_id: Id
    content_hash: Id


class ExtractionAnswer(Answered):
    entities: list[Name | events.Entity] | None = None
    facts: list[events.Fact] | None = None
    tags: list[Name] | None = None


class InsightsAnswer(Answered):
    insights: list[Cited]


class SummaryAnswer(Answered):
    text: str
    sources: list[Id]


class LessonAnswer(Answered):
    text: str
    type: Literal["advice", "ban"] | None = None


@router.get("")
def status(brain: Readable) -> Response:
    return answer({name: value for name, value in vars(brain.status()).items() if name != "path"})


@router.get("/config")
def config(brain: Readable) -> Response:
    return answer(brain.config)


@router.get("/config/parameters")
def parameters(brain: Readable) -> Response:
    """Every parameter, with its meaning, default, bounds and value."""
    return answer({"items": brain.inspect.parameters()})


@router.patch("/config", openapi_extra=takes(Config, required=False))
def configure(request: Request, brain: Configured, body: Body) -> Response:
    """Change the parameters that the body names."""
    if brain.config.changed(body).embedding != brain.config.embedding:  # checked here, since Kafka gives no answer
        raise Refused("the embedding model cannot be configured; `emberline reembed` changes it")
    writer = access(request).writer(brain)
    writer.configure(body)
    return written(writer, brain.config if writer is brain else None)


@router.post("/jobs/{job}")
def run_job(
    brain: Administered,
    job: Literal["decay", "consolidate", "reflect", "tick"],
    now: str | None = None,
    dry_run: bool = False,
) -> Response:
    """Run a job, and answer with its report. A tick that is not due answers null."""
    return answer(getattr(brain, job)(now=now, dry_run=dry_run))


@router.post("/erase", openapi_extra=takes(events.Erase))
def erase(request: Request, brain: Administered, body: Body) -> Response:
    """Destroy memories, by id or user. This cannot be undone."""
    writer = access(request).writer(brain)
    writer.send([event(body, events.Erase)])
    return written(writer)


@router.get("/review")
def review_queue(brain: Readable, page: Paged, user: str | None = None) -> Response:
    return page.of(brain.review_queue(user=user))


@router.post("/review/{pair_id}/approve")
def approve(brain: Writable, pair_id: str, keep: str | None = None) -> Response:
    brain.approve(pair_id, keep=keep)
    return answer({})


@router.post("/review/{pair_id}/reject")
def reject(brain: Writable, pair_id: str) -> Response:
    brain.reject(pair_id)
    return answer({})


@router.get("/pending/{kind}")
def pending(
    brain: Readable,
    kind: Literal["extraction", "insights", "summary", "lesson"],
    limit: Annotated[int, Query(ge=1, le=100)] = 10,
) -> Response:
    """Tasks for your model. Each is answered at /commit/ and its kind."""
    queues: dict[str, Callable[[int], list[Task]]] = {
        "extraction": brain.extract_pending,
        "insights": brain.insights_pending,
        "summary": brain.summaries_pending,
        "lesson": brain.decisions.lessons_pending,
    }
    return answer({"items": queues[kind](limit)})


def _add_commit_route(kind: str, model: type[Answered], method: Callable[[Any], Callable[..., None]]) -> None:
    def commit(brain: Writable, body: Body) -> Response:
        fields = checked(body, model)
        method(brain)(fields.pop("memory_id"), fields.pop("content_hash"), **fields)
        return answer({})

    router.add_api_route(f"/commit/{kind}", commit, methods=["POST"], name=f"commit_{kind}", openapi_extra=takes(model))


_add_commit_route("extraction", ExtractionAnswer, lambda brain: brain.commit_extraction)
_add_commit_route("insights", InsightsAnswer, lambda brain: brain.commit_insights)
_add_commit_route("summary", SummaryAnswer, lambda brain: brain.commit_summary)
_add_commit_route("lesson", LessonAnswer, lambda brain: brain.decisions.commit_lesson)

add_event_route(decisions, "/runs", events.Run)
add_event_route(decisions, "/items", events.Item)
add_event_route(decisions, "/attempts", events.Attempt)
add_event_route(decisions, "/lessons", events.SaveLesson)
add_event_route(decisions, "/outcomes", events.Observation)


@decisions.get("/attempts")
def attempts(brain: Readable, item: str, page: Paged) -> Response:
    return page.of(brain.decisions.query_prior_attempts(item))


@decisions.get("/lessons")
def lessons(brain: Readable, category: str, page: Paged, retired: bool = False) -> Response:
    return page.of(brain.decisions.load_lessons(category, retired=retired))


@decisions.get("/difficulty")
def difficulty(brain: Readable, page: Paged) -> Response:
    model, workers = brain.decisions.load_difficulty_model(), brain.decisions.workers
    return page.of([{"category": name, **vars(estimate), "workers": workers(name)} for name, estimate in model.items()])


@decisions.get("/precedent")
def precedent(
    brain: Readable,
    item: str | None = None,
    category: str | None = None,
    text: str | None = None,
    budget_chars: Annotated[int | None, Query(ge=0, le=1_000_000)] = None,
) -> Response:
    return answer(brain.decisions.precedent(item, category=category, text=text, budget_chars=budget_chars))


@decisions.get("/runs")
def runs(brain: Readable, page: Paged) -> Response:
    """Latest first."""
    return page.of(brain.decisions.runs(page.end + 1))


@decisions.get("/runs/{run:path}/trace")
def trace(brain: Readable, run: str) -> Response:
    return answer(brain.decisions.trace(run))


@decisions.get("/runs/{run:path}/audit")
def audit(brain: Readable, run: str, format: Literal["prov", "html"] = "prov") -> Response:
    return HTMLResponse(brain.decisions.audit_report(run)) if format == "html" else answer(brain.decisions.audit(run))
