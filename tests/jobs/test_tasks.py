import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jsonschema
import pytest

from emberline import Refused, Stale
from emberline.client import assist
from tests.support import day, fact, ids, rows

ANSWER = {
    "entities": [{"name": "Ada", "type": "person"}],
    "facts": [fact("Ada", "works_at", "Initech")],
    "tags": ["hr"],
}


def test_extraction_is_validated_idempotent_and_tied_to_its_text(brain):
    brain.remember("Ada joined Initech", id="m", at=day(0))
    brain.remember("structured already", facts=[fact("Bob", "likes", "tea")])
    [task] = brain.extract_pending()
    assert "Ada joined Initech" in task.prompt
    jsonschema.validate(ANSWER, task.schema)
    with pytest.raises(Refused, match="snake_case"):
        brain.commit_extraction("m", task.content_hash, facts=[fact("Ada", "Works At", "Initech")])
    for _ in range(2):
        brain.commit_extraction(task.memory_id, task.content_hash, **ANSWER)
    assert brain.facts("Ada").select("object", "valid_from", "memory_id").rows() == [("Initech", day(0), "m")]
    assert brain.facts("Ada", as_of=day(1)).is_empty()
    assert (brain.get("m").suggested_tags, brain.extract_pending(), len(rows(brain, "assertions"))) == (["hr"], [], 2)

    brain.remember("Ada never joined", id="m")
    assert (brain.facts("Ada").is_empty(), [t.memory_id for t in brain.extract_pending()]) == (True, ["m"])
    with pytest.raises(Stale, match="stale"):
        brain.commit_extraction("m", task.content_hash, **ANSWER)


def test_model_written_insight_must_cite_memories_that_it_was_given(brain):
    brain.remember_many({"id": f"m{n}", "text": f"ran {n}", "user": "ada"} for n in range(4))
    brain.remember("not hers", id="other", user="bob")
    [task] = brain.insights_pending()
    with pytest.raises(Refused, match="'other'"):
        brain.commit_insights(task.memory_id, task.content_hash, [{"text": "Ada runs", "sources": ["m0", "other"]}])
    with pytest.raises(Stale):
        brain.commit_insights(task.memory_id, "0" * 32, [])
    for _ in range(2):
        brain.commit_insights(task.memory_id, task.content_hash, [{"text": "Ada runs", "sources": ["m0", "m1"]}])
    [insight] = brain.memories(type="insight")
    assert (insight.user, insight.sources, insight.author, brain.insights_pending()) == (
        "ada",
        ["m0", "m1"],
        "model",
        [],
    )


@pytest.fixture
def endpoint(monkeypatch):
    """A stand-in for a chat-completions server. It is busy once, and talks nonsense about one memory."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            prompt = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][0]["content"]
            server.keys.append(self.headers["Authorization"])
            cited = {"text": "They often meet", "sources": re.findall(r'<memory id="(\w+)"', prompt)[:2]}
            answer = {"insights": [cited]} if '"insights"' in prompt else cited if '"sources"' in prompt else ANSWER
            content = "No idea." if "riddle" in prompt and answer is ANSWER else f"```json\n{json.dumps(answer)}\n```"
            self.send_response(404 if self.path != "/v1/chat/completions" else 503 if len(server.keys) == 1 else 200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": {"content": content}}]}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.keys = []
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setattr(assist, "RETRY_SECONDS", (0.01,))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_assist_drains_all_three_queues(brain, cli, endpoint, monkeypatch):
    brain.configure({"consolidation": {"cold_count_trigger": 3}})
    brain.remember_many({"id": f"e{n}", "text": f"met {n}", "type": "episodic", "at": day(0)} for n in range(3))
    brain.consolidate()
    brain.remember_many([{"id": "m", "text": "Ada joined Initech"}, {"id": "odd", "text": "a riddle"}])
    monkeypatch.setenv("EMBERLINE_ASSIST_API_KEY", "k")
    arguments = ["assist", "--brain", "acme", "--model", "any", "--url", f"http://127.0.0.1:{endpoint.server_port}"]
    code, summary, errors = cli(*arguments[:-1], f"{arguments[-1]}/v1")
    assert (code, summary, "extraction of odd" in errors) == (1, "6 tasks done, 1 failed\n", True)
    assert (set(endpoint.keys), len(brain.facts("Ada", "works_at")), brain.summaries_pending()) == ({"Bearer k"}, 1, [])
    assert [(m.type, len(m.sources)) for m in brain.memories() if m.author == "model"] == [
        ("insight", 2),
        ("semantic", 3),
    ]
    assert "e2" in ids(brain.search("often meet 2"))
    assert "404" in cli(*arguments)[2]
