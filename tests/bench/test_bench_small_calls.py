"""The compiled loops of small calls check their results. Nothing here depends on how fast anything runs."""

import json

import numpy as np
import pyopencl as cl
import pytest

from clublas.bench import axpy_loop, changing_calls, engines, measure, programs, suite
from clublas.errors import Failure
from clublas.precision import PRECISIONS
from support.programs import CLUBLAS, build, succeed


def test_calls_with_ever_new_shapes_report_resident_memory():
    (row,) = programs.measure(["memory"], size=16)
    assert "1953 calls" in row.name
    assert row.ours > 10 and row.peers["after the first tenth"] > 10


@pytest.mark.parametrize("routine", ["saxpy", "sgemv", "sger"])
def test_a_routine_that_skips_its_work_gets_no_figure(routine, tmp_path, monkeypatch):
    (tmp_path / "idle.c").write_text(f"void cublas_{routine}_(void) {{}}")
    monkeypatch.setenv("LD_PRELOAD", str(build(tmp_path / "idle.c", tmp_path, "-shared", "-fPIC")))
    with pytest.raises(Failure, match="the result is wrong"):
        changing_calls.seconds(cl.get_platforms()[0].get_devices()[0])


@pytest.mark.parametrize("letter", "sdcz")
def test_the_small_axpy_row_is_right_in_each_convention(letter):
    data = suite.Data(PRECISIONS[letter], 64)
    (row,) = (row for row in suite.Rows(data).level_1() if row.is_axpy_loop)
    with measure.loaded([engines.Clublas(), engines.HostBlas(), engines.through_clblast_api()], data) as libraries:
        ours, x, y = libraries[0], *(libraries[0].handles[pool] for pool in row.arguments)
        by_value = axpy_loop.bind(ours.engine.library[f"cublas{letter.upper()}axpy"], letter, "cublas", x, y)
        for library, call in [*((library, library.bind(row)) for library in libraries), (ours, by_value)]:
            assert library.error(row, call) < 50 * np.finfo(data.precision.dtype).eps
        assert ours.error(row, lambda: None) > 0.1


def test_bench_leads_with_the_algorithms_and_records_every_part(tmp_path):
    record, only = tmp_path / "out.json", ["--only", " Givens", "small calls", "saxpy n="]
    done = succeed(*CLUBLAS, "bench", "--size", "64", *only, "--peers", "HOST", "--json", record)
    places = [done.stdout.index(text) for text in ("| Givens rotations", "bare launches a call", "| saxpy n=256")]
    assert places == sorted(places) and "median" in done.stdout
    written = json.loads(record.read_text())
    assert [row["name"] for row in written["algorithms"] + written["rows"]] == ["Givens rotations", "saxpy n=256"]
    assert list(written["small_calls"]) == ["bare", "axpy", "gemv", "ger"]
    assert len(written["rows"][0]["seconds"]) == 2 and "CLBlast" not in done.stdout
