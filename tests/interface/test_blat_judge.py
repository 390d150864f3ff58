"""`python -m blat` must be able to fail."""

import shutil
import sys

import pytest

from blat import adapters, testers
from support.programs import ROOT, build, succeed

FOLDER = testers.installed_folder()


@pytest.mark.parametrize(
    ("level", "letters"),
    [(1, "sdcz"), (2, "d"), (3, "d"), *(pytest.param(level, "scz", marks=pytest.mark.long) for level in (2, 3))],
)
def test_device_mode(level, letters):
    """`make test` runs thunking mode itself."""
    names = [f"{letter}blat{level}" for letter in letters]
    done = succeed(sys.executable, "-m", "blat", "--modes", "device", "--testers", *names, cwd=ROOT, timeout=3600)
    assert done.stdout.endswith(f"{len(names)} of {len(names)} passed\n")


def test_a_wrong_or_absent_result_fails_though_the_tester_exits_with_0(tmp_path):
    tester = testers.Tester("dblat1", FOLDER)
    for body in ("", "exit(0);"):
        (tmp_path / "lazy.c").write_text(f"#include <stdlib.h>\nvoid dscal_(void) {{ {body} }}\n")
        library = build(tmp_path / "lazy.c", tmp_path, "-shared", "-fPIC")
        verdict = tester.judge(tester.run(variables={"LD_PRELOAD": str(library)}))
        assert verdict.output.status == 0
        assert any("missing" in problem and "DSCAL" in problem for problem in verdict.problems)


def test_passes_that_a_host_blas_earned_do_not_count(tmp_path):
    shutil.copy(FOLDER / "libblas.so.3", tmp_path)
    verdict, problems = adapters.run(testers.Tester("dblat3", FOLDER), tmp_path)
    assert verdict.problems == []
    assert "dgemm: clublas served 0 of 17496 calls" in problems


def test_a_name_cut_to_six_letters_is_made_whole():
    output = testers.Output(0, " DGEMMT PASSED THE COMPUTATIONAL TESTS (  5832 CALLS)\n", "", 0)
    assert list(output.passes) == ["DGEMMTR PASSED THE COMPUTATIONAL TESTS ( 5832 CALLS)"]
