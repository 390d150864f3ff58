"""Unmodified programs whose time goes to eigenproblems. The profile shows where those ran."""

import re
import sys
from pathlib import Path

import pytest

from support.blas_mode import PROFILED, RUN, calls
from support.programs import ROOT, build, flags, succeed

LARGE = PROFILED | {"CLUBLAS_OFFLOAD": "large"}
ONE_THREAD = {"OMP_NUM_THREADS": "1"}
WATER = ("O", 0, 0, 0), ("H", 0.76, 0.59, 0), ("H", -0.76, 0.59, 0)


def waters(count):
    """Each atom's element and place, in Ångström."""
    for index in range(count):
        corner = 3.1 * (index % 3), 3.1 * (index // 3 % 3), 3.1 * (index // 9)
        yield from ((element, *map(sum, zip(corner, place, strict=True))) for element, *place in WATER)


def test_the_fortran_example(tmp_path):
    program = build(ROOT / "examples/lowest_states.f90", tmp_path, *flags("--mode", "blas"), "-llapack")
    assert calls(succeed(program, env=LARGE), "device") == {"dsygvx": 1}


def test_a_problem_that_does_not_fit_goes_to_the_host(tmp_path):
    """Its matrices would, but not with the solver's workspace."""
    program = build(ROOT / "examples/lowest_states.f90", tmp_path, "-llapack")
    done = succeed(*RUN, program, env=LARGE | {"CLUBLAS_MEMORY_LIMIT": "3M"})
    assert calls(done, "host")["dsygvx"] == 1 and "using the host LAPACK: the arrays take" in done.stderr


def test_numpys_and_scipys_decompositions():
    done = succeed(*RUN, sys.executable, Path(__file__).with_name("with_decompositions.py"), env=LARGE)
    assert done.stdout.split() == ["True"] * 9
    expected = {"dsyevd": 1, "dgesdd": 2, "dgelsd": 1, "dsyevr": 2, "dsygvd": 1, "dsygvx": 1, "dgetri": 1}
    assert {name: calls(done, "device")[name] for name in expected} == expected


@pytest.mark.long
def test_mopac(tmp_path):
    lines = ["PM7 1SCF", "water", "", *("{} {:.2f} 0 {:.2f} 0 {:.2f} 0".format(*atom) for atom in waters(27))]
    (tmp_path / "water.mop").write_text("\n".join(lines) + "\n")

    def heat(*before, env):
        done = succeed(*before, "mopac", "water.mop", cwd=tmp_path, env=env | ONE_THREAD, timeout=900)
        return float(re.search(r"FINAL HEAT OF FORMATION = *(\S+)", (tmp_path / "water.out").read_text())[1]), done

    (expected, _), (found, done) = heat(env={}), heat(*RUN, env=LARGE)
    assert found == pytest.approx(expected, abs=1e-4) and calls(done, "device")["dsyevd"]


@pytest.mark.long
def test_xtb(tmp_path):
    atoms = ["{} {:.2f} {:.2f} {:.2f}".format(*atom) for atom in waters(27)]
    (tmp_path / "water.xyz").write_text("\n".join([str(len(atoms)), "", *atoms]) + "\n")

    def energy(*before, env):
        done = succeed(*before, "xtb", "water.xyz", "--norestart", cwd=tmp_path, env=env | ONE_THREAD, timeout=900)
        return float(re.search(r"TOTAL ENERGY +(\S+)", done.stdout)[1]), done

    (expected, _), (found, done) = energy(env={}), energy(*RUN, env=LARGE)
    assert found == pytest.approx(expected, abs=1e-7) and calls(done, "device")["dsygvd"]
