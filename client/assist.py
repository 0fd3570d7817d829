"""Drains a brain's queues of model work against an OpenAI-compatible endpoint. The engine itself never calls one."""

import re
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import httpx
import msgspec

from ..jobs.tasks import Task
from ..schemas.errors import DownloadError, Refused
from .arguments import Progress, quietly
from .brain import Brain

RETRY_SECONDS = (1.0, 4.0, 16.0)

_BATCH = 20


@dataclass
class AssistReport:
    done: Counter[str] = field(default_factory=Counter)
    """By kind of task."""
    failed: dict[str, str] = field(default_factory=dict)
    """Why, by task. These stay pending."""


def assist(
    brain: Brain,
    url: str,
    model: str,
    api_key: str | None = None,
    limit: int | None = None,
    advance: Progress = quietly,
) -> AssistReport:
    """Sends memories' texts to `url`, the base that ends in /v1. Raises DownloadError if the endpoint fails."""
    queues: list[tuple[Callable[[int], list[Task]], Callable[..., None]]] = [
        (brain.extract_pending, brain.commit_extraction),
        (brain.summaries_pending, brain.commit_summary),
        (brain.insights_pending, brain.commit_insights),
        (brain.decisions.lessons_pending, brain.decisions.commit_lesson),
    ]
    report, tried = AssistReport(), set[tuple[str, str, str]]()
    with httpx.Client(headers={"Authorization": f"Bearer {api_key}"} if api_key else {}, timeout=300) as client:
        for pending, commit in queues:
            while tasks := [t for t in pending(_BATCH + len(report.failed)) if _key(t) not in tried]:
                for task in tasks:
                    if len(tried) == limit:
                        return report
                    tried.add(_key(task))
                    try:
                        commit(task.memory_id, task.content_hash, **_answer(_ask(client, url, model, task), task))
                        report.done[task.kind] += 1
                    except Refused as refusal:
                        report.failed[f"{task.kind} of {task.memory_id}"] = str(refusal)
                    advance(1)
    return report


def _key(task: Task) -> tuple[str, str, str]:
    return task.kind, task.memory_id, task.content_hash


def _ask(client: httpx.Client, url: str, model: str, task: Task) -> str:
    address = f"{url.rstrip('/').removesuffix('/chat/completions')}/chat/completions"
    # The schema goes in the prompt: more servers can promise JSON than can follow a schema.
    prompt = f"{task.prompt}\n\nSchema: {msgspec.json.encode(task.schema).decode()}"
    body = {
        "model": model,
        "messages": [{"role": "user", "content": prompt}],
        "response_format": {"type": "json_object"},
    }
    for wait in (*RETRY_SECONDS, None):
        try:
            response = client.post(address, json=body)
            if response.is_success:
                return str(response.json()["choices"][0]["message"]["content"])
            reason = f"{response.status_code} {response.text[:200]}"
            if response.status_code in (400, 413):  # such as a text that is too long for this model
                raise Refused(f"the endpoint refused it: {reason}")
            passing = response.status_code == 429 or response.is_server_error
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            reason, passing = (
                str(error) or type(error).__name__,
                isinstance(error, httpx.TimeoutException | httpx.ReadError),
            )
        except (ValueError, LookupError, TypeError):
            reason, passing = "its answer is not a chat completion", False
        if wait is None or not passing:
            break
        time.sleep(wait)
    raise DownloadError(f"cannot use {address}: {reason}")


def _answer(content: str, task: Task) -> dict[str, Any]:
    """Models wrap their JSON in fences and remarks."""
    found = re.search(r"\{.*\}", content.rpartition("</think>")[2], re.DOTALL)
    try:
        answer = msgspec.json.decode(found[0] if found else "", type=dict[str, Any])
    except (ValueError, RecursionError):
        raise Refused(f"the model did not answer with a JSON object: {content[:80]!r}") from None
    expected = task.schema["properties"].keys()
    if not expected >= answer.keys() >= set(task.schema.get("required", ())):
        raise Refused(f"the model answered with the fields {sorted(answer)}, not {sorted(expected)}")
    return answer
