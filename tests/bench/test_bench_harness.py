"""The benchmark's harness judges results and reports honestly. Nothing here depends on how fast anything runs."""

import json
import math
import sys

import pytest

from clublas.bench import harness, parts, report
from clublas.bench.harness import Command, Method, Pass, Row, Run
from clublas.bench.results import Measure, Result
from support.programs import CLUBLAS, succeed

# Its pass p takes p + 1 seconds, and a hundred more if its cache folder is empty.
SCRIPTED = """
import os, sys
_, scale, first, last, *keys = sys.argv
marker = os.path.join(os.environ.get("XDG_CACHE_HOME", ""), "compiled")
extra = 100 if "USES_CACHE" in os.environ and not os.path.exists(marker) and open(marker, "w") else 0
for key in keys:
    if key.startswith("fatal"):
        sys.exit("it broke")
    for number in range(int(first), int(last) + 1):
        print("timing", key, number + 1 + extra, 1e-15, 5, 0.5, 0, 0, (number + 1) << 20)
print("clublas: 12 of 3400 calls reached Python", file=sys.stderr)
"""
SOUND, ROW = Pass(1, 1e-15, 5, 0.5, 0), Row("Sound", "scripted", "sound")


def scripted(**variables):
    return lambda _: dict.fromkeys(("clublas", "peer"), Command((sys.executable, "-I", "-c", SCRIPTED), variables))


def test_each_job_meets_its_own_empty_caches_once_and_with_another_seed():
    method = parts.UNREHEARSED._replace(measures=(Measure.LATER, Measure.FIRST, Measure.EMPTY_FIRST))
    results = harness.measure([ROW, ROW._replace(name="Other", function="other")], scripted(USES_CACHE="1"), 64, method)
    for result in results:
        assert [list(result.times[measure].values()) for measure in method.measures] == [[3, 3], [1, 1], [105, 105]]


def test_a_peer_without_caches_is_compared_on_the_same_passes_alone():
    ours = Command((sys.executable, "-I", "-c", SCRIPTED.replace("1e-15, 5,", "1e-15, 5 + number,")), {})
    commands = {"clublas": ours, "host": ours._replace(has_caches=False)}
    (result,) = harness.measure([ROW], lambda _: commands, 64, parts.UNREHEARSED)
    assert result.wrong == []


def test_after_warm_a_program_meets_caches_that_only_that_has_filled(monkeypatch, tmp_path):
    """The programs note whether the stand-in for the command has left its file."""
    note = f'open("{tmp_path}/log", "a").write(str(int(os.path.exists(os.environ["XDG_CACHE_HOME"] + "/warmed"))))'
    command = Command((sys.executable, "-I", "-c", f"{SCRIPTED}{note}"), {})
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(harness, "WARM", ("sh", "-c", 'touch "$XDG_CACHE_HOME/warmed"'))
    (table,) = (table for table in parts.tables(64, 2**31) if table.part == "warm")
    (result,) = harness.measure([ROW], lambda _: dict.fromkeys(("clublas", "peer"), command), 64, table.method)
    assert (tmp_path / "log").read_text() == "00001"
    assert result.ratio("peer", Measure.WARMED_WHOLE) and result.details["warm_seconds"] > 0


def test_a_whole_process_is_that_of_one_pass():
    passes = [SOUND._replace(ended=at) for at in (12, 15, 19)]
    figures = Run(passes, launched=10, exited=20).figures(1)
    assert (figures[Measure.START], figures[Measure.WHOLE]) == (2, 3)


def test_a_row_that_ends_its_process_does_not_take_the_rest(capsys):
    results = harness.measure([Row("Fatal", "scripted", "fatal"), ROW], scripted(), 64, parts.REPEATED)
    assert [result.wrong for result in results] == [["clublas", "peer"], []]
    assert "it broke" in capsys.readouterr().err
    text = "\n".join(report.times(results, [Measure.LATER]))
    assert "FAILED" in text and "of 1 rows" in text and "since peer failed them: Fatal" in text


def test_memory_is_read_after_the_first_and_last_passes_with_the_calls_that_reached_python():
    results = harness.measure([ROW], scripted(), 64, Method((Measure.LATER,), passes=10, watches_memory=True))
    cells = [cell.strip() for cell in list(report.memory(results))[2].split("|")]
    assert cells[2:5] == ["1.0 MiB", "10.0 MiB", "12 of 3400"]


@pytest.mark.parametrize(
    "fault", [{"error": math.nan}, {"error": 1e-9}, {"length": 5.001}, {"direction": 0.501}, {"direction": math.nan}]
)
def test_one_pass_that_is_wrong_or_unlike_the_peers_fails_the_row(fault):
    assert harness.judge(ROW, {"clublas": [SOUND, SOUND], "peer": [SOUND, SOUND]}).wrong == []
    assert harness.judge(ROW, {"clublas": [SOUND, SOUND._replace(**fault)], "peer": [SOUND] * 2}).wrong == ["clublas"]


def test_a_headline_has_the_median_and_names_every_loss():
    ratios = {"a": 16, "b": 0.5, "c": 1, "d": 0.25, "e": 16}
    results = [Result(name, "d", times={Measure.LATER: {"clublas": 1, "peer": r}}) for name, r in ratios.items()]
    assert list(report.headline(results, "peer", "Time")) == [
        "Time, against peer: geometric mean 2.00x, median 1.00x; clublas loses 2 of 5 rows: d 0.25x; b 0.50x"
    ]


def test_a_matrix_that_no_buffer_can_hold_has_no_row():
    names = [row.name for table in parts.tables(8192, 2**31) for row in table.rows if "potrf n=16384" in row.name]
    assert names == ["spotrf n=16384", "dpotrf n=16384", "cpotrf n=16384"]


def test_one_program_is_timed_checked_and_recorded(tmp_path):
    record = tmp_path / "out.json"
    done = succeed(*CLUBLAS, "bench", "--size", "256", "--only", " Wrapped", "--quick", "--peers", "--json", record)
    (row,) = json.loads(record.read_text())["programs"]
    assert row["wrong"] == [] and 0 < row["errors"]["clublas"] < 1e-13 and "whole_process" not in row
    assert row["seconds"]["clublas"] > 0 and "| Wrapped calls" in done.stdout and "First pass" in done.stdout
