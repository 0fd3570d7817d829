import json

import pytest

from emberline import Brain
from tests.support import day


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("fixed", [False, True, False]),
        ("activity", [False, False, True]),
        ("hybrid", [False, True, True]),
        ("off", [False] * 3),
    ],
)
def test_mode_decides_when_the_jobs_are_due(brain, mode, expected):
    brain.configure({"tick": {"mode": mode, "interval_seconds": 86_400, "every_events": 3}})
    assert brain.tick(now=day(0), force=True)
    ran = [brain.tick(now=day(0.9)), brain.tick(now=day(1))]
    brain.remember_many({"text": text} for text in "abc")
    assert [bool(report) for report in (*ran, brain.tick(now=day(1)))] == expected


def test_command_line_runs_each_job_and_ticks_every_brain(cli):
    for name in ("default", "other"):
        Brain(name=name).remember_many([{"text": "same", "at": day(0)}] * 2)
    for job in ("decay", "consolidate", "reflect", "tick"):
        assert cli(job, "--dry-run")[0] == 0
    assert Brain().events == 2
    reports = json.loads(cli("tick", "--json")[1])
    assert [report["consolidation"]["flagged"] for report in reports.values()] == [{"exact": 1}] * 2
    assert set(json.loads(cli("tick", "--json")[1]).values()) == {"not due"}
    [pair] = json.loads(cli("review", "--json")[1])
    assert (cli("review", "--approve", pair["id"])[1], len(Brain().memories())) == ("Nothing matches.\n", 1)
