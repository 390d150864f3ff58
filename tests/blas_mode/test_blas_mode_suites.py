"""Debian's unmodified test programs under `clublas run`. The profile shows that their calls reached the device."""

import re
import sys
from pathlib import Path

import pytest

from blat import lapack_testers, testers
from support.blas_mode import ALWAYS, PROFILED, RUN, calls, installed, mpirun
from support.programs import ROOT, succeed

QUICK = ("dblat1", "zcblat1", "dcblat3")
HOUR = 3600


def quick_only(names, quick):
    return [pytest.param(name, marks=[pytest.mark.long] * (name not in quick)) for name in names]


def left_on_host(done):
    """Making a rotation is a few scalar operations, which clublas itself does on the host."""
    return {name for name in calls(done, "host") if not name.endswith(("rotg", "rotmg"))}


def with_lines(text, replacements):
    """Replaces whole lines of an input file, by their number."""
    return "".join(f"{replacements.get(number, line)}\n" for number, line in enumerate(text.splitlines(), 1))


@pytest.mark.parametrize("name", quick_only(testers.FORTRAN_TESTERS + testers.CBLAS_TESTERS, QUICK))
def test_netlibs_blas_tester(name):
    tester = testers.Tester(name, testers.installed_folder())
    output = tester.run(launcher=RUN, variables=ALWAYS)
    assert tester.judge(output).problems == []
    assert not left_on_host(output)
    served = calls(output, "device") + calls(output, "host")
    tested = re.findall(r"(\w+?)(?:_SUB)? +(?:-+ PASS|PASSED THE \S* ?COMPUTATIONAL)", "\n".join(output.passes))
    assert tested
    assert {routine.lower().removeprefix("cblas_") for routine in tested} <= set(served)


def lapack_tester(letter, text, folder, variables):
    program = installed(f"lapack/xlintst{letter}")
    reference = {"LD_LIBRARY_PATH": f"{program.parent}:{testers.installed_folder()}"}
    done = succeed(*RUN, program, input=text, cwd=folder, env=reference | variables, timeout=HOUR)
    assert not re.findall(r".*(?:failed|\*\*\*).*", done.stdout)
    assert "End of tests" in done.stdout
    for path in re.findall(rf"^{letter.upper()}(?:GE|PO|SY|TR|QR)\b", text, re.M):
        assert re.search(f"All tests for {path} +routines passed", done.stdout)
    return done


def stock_input(letter):
    return installed(f"lapack/{letter}test.in").read_text()


@pytest.mark.parametrize("name", lapack_testers.SETS)
@pytest.mark.parametrize(
    ("letter", "sizes"),
    [
        ("d", [5]),
        *(pytest.param(letter, sizes, marks=pytest.mark.long) for letter in "sdcz" for sizes in ([], [5, 33, 65])),
    ],
)
def test_lapacks_testers(name, letter, sizes):
    assert lapack_testers.problems(name, letter, lapack_testers.run(name, letter, sizes)) == []


@pytest.mark.parametrize(
    "words",
    [
        "d --sizes 100",
        pytest.param("sdcz --sizes 60 200 700", marks=pytest.mark.long),
        pytest.param("d --sizes 2200 --sparing", marks=pytest.mark.long),
    ],
)
def test_lapacks_ratios(words):
    done = succeed(sys.executable, "-m", "blat.lapack_ratios", *words.split(), cwd=ROOT, env=PROFILED, timeout=HOUR)
    assert len(calls(done, "device")) == 9 * len(words.split()[0]) and not calls(done, "host")


@pytest.mark.long
def test_debians_scipy():
    done = succeed(*RUN, "/usr/bin/python3", "-I", Path(__file__).with_name("with_scipy.py"), env=ALWAYS, timeout=HOUR)
    factorisations = {letter + family for letter in "dz" for family in ("getrf", "potrf", "geqrf")}
    assert factorisations | {"dorgqr", "zungqr", "dormqr", "zunmqr"} <= set(calls(done, "device"))
    assert done.stdout.split() == ["True"] * 12


@pytest.mark.long
@pytest.mark.parametrize("letter", "sdcz")
def test_lapacks_linear_equations_on_the_device(letter, tmp_path):
    done = lapack_tester(letter, lapack_testers.shortened(stock_input(letter), (), [5]), tmp_path, ALWAYS)
    assert {f"{letter}{name}" for name in ("gemm", "trsm", "trmm", "gemv", "tbsv", "tpsv", "getrf")} <= set(
        calls(done, "device")
    )
    assert not left_on_host(done)


@pytest.mark.long
@pytest.mark.parametrize("letter", "sdcz")
def test_lapacks_full_input_in_auto(letter, tmp_path):
    done = lapack_tester(letter, stock_input(letter), tmp_path, PROFILED)
    assert calls(done, "host")[f"{letter}gemm"]
    assert not calls(done, "device")


def on_two_ranks(program, input_file, changes, folder):
    stock = installed(f"scalapack/openmpi-tests/{input_file}")
    (folder / stock.name).write_text(with_lines(stock.read_text(), changes))
    done = succeed(*mpirun(2), *RUN, stock.with_name(program), cwd=folder, env=ALWAYS, timeout=HOUR)
    assert not left_on_host(done)
    assert len(re.findall(r"^clublas: .gemm +\d+ device", done.stderr, re.M)) == 2
    return done


@pytest.mark.long
@pytest.mark.parametrize("letter", "sdcz")
def test_scalapacks_lu(letter, tmp_path):
    done = on_two_ranks(f"x{letter}lu", "LU.dat", {14: 2, 15: "1 2", 16: "2 1"}, tmp_path)
    total = re.search(r"Finished +([1-9]\d*) tests", done.stdout)[1]
    assert f" {total} tests completed and passed" in done.stdout


@pytest.mark.parametrize("letter", quick_only("sdcz", "d"))
def test_pblas_level_3(letter, tmp_path):
    input_file = f"PBLAS/P{letter.upper()}BLAS3TST.dat"
    done = on_two_ranks(f"{letter}pb3tst", input_file, {11: 2, 12: "1 2", 13: "2 1"}, tmp_path)
    summary = re.findall(r"\| +P\w+ +(\d+) +(\d+) +(\d+) +(\d+)", done.stdout)
    assert len(summary) >= 8
    assert set(summary) == {("8", "8", "0", "0")}  # run, passed, failed, skipped
    assert "ERROR" not in done.stdout


@pytest.mark.long
def test_hpls_residual(tmp_path):
    problem = "- - unused 8  1 500  1 80  0  1 1 2  16.0"  # titles, output; order; block size; mapping; grid; threshold
    algorithm = "1 2  1 4  1 2  1 1  1 1  1 1  2 64 0 0 1 8"
    no_extra_transposes = "# 0 1 0 1"
    (tmp_path / "hpccinf.txt").write_text("\n".join(f"{problem} {algorithm} {no_extra_transposes}".split()) + "\n")
    done = succeed(*mpirun(2), *RUN, "hpcc", cwd=tmp_path, env=ALWAYS, timeout=HOUR)
    report = (tmp_path / "hpccoutf.txt").read_text()
    assert re.search(r"\|\|Ax-b\|\|.* PASSED", report)
    assert "Success=1" in report
    assert {"dgemm", "dtrsm", "idamax"} <= set(calls(done, "device"))
    assert not left_on_host(done)
