"""The benchmark's unmodified programs check their results, and do without absent peers."""

import json
import subprocess

import pytest

from support.programs import CLUBLAS, build, succeed

pytestmark = pytest.mark.long


def test_each_row_is_right_and_has_the_peers_that_are_installed(monkeypatch, tmp_path):
    monkeypatch.setenv("CUDA_HOME", str(tmp_path))
    words = "--only", "solves", "auto", "host arrays", "--json", tmp_path / "out.json"
    succeed(*CLUBLAS, "bench", "--size", "64", *words, timeout=900)
    record = json.loads((tmp_path / "out.json").read_text())
    for row in record["solves"] + record["auto"] + record["host_arrays"]:
        assert row["wrong"] == [] and 0 < row["errors"]["clublas"] < 1e-13, row
    solves = {row["name"]: list(row["empty_caches_whole_process"]) for row in record["solves"]}
    names = "DGESV n=128, two calls", "ZGESV n=128, two calls", "DGESV n=32, 20 calls"
    assert solves == {name: ["clublas", "host"] for name in names}
    assert [list(row["seconds"]) for row in record["auto"]] == [["clublas", "host"]] * 10
    assert [list(row["seconds"])[1:] for row in record["host_arrays"]] == [[], ["host"], ["uncapped"]]


@pytest.mark.parametrize(("routine", "word"), [("dgemm", "dgemm n=64, unmodified"), ("zgesv", "zgesv n=128")])
def test_a_wrong_result_gets_no_ratio(routine, word, tmp_path, monkeypatch):
    (tmp_path / "idle.c").write_text(f"void {routine}_(void) {{}}")
    monkeypatch.setenv("LD_PRELOAD", str(build(tmp_path / "idle.c", tmp_path, "-shared", "-fPIC")))
    command = [*CLUBLAS, "bench", "--size", "64", "--peers", "host", "--only", word]
    (line,) = [x for x in subprocess.run(command, capture_output=True, text=True).stdout.splitlines() if " n=" in x]
    assert "wrong" in line and "x |" not in line
