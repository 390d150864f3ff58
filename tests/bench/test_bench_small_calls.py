"""The compiled loops of small calls check their results. Nothing here depends on how fast anything runs."""

import pyopencl as cl
import pytest

from clublas.bench import changing_calls, programs
from clublas.errors import Failure
from support.programs import build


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
