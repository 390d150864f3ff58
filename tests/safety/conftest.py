import shutil
from functools import cache
from pathlib import Path

import pytest

from support.programs import build, flags

PROGRAMS = Path(__file__).parent / "programs"


@pytest.fixture(scope="session")
def sources():
    return PROGRAMS


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    """Builds a file of programs/ with compiler options, linked in `mode`, or with nothing of ours if that is None."""

    @cache
    def built(name, *options, mode="device"):
        if not name.endswith(".c") and not shutil.which("gfortran"):
            pytest.skip("needs gfortran")
        ours = flags("--mode", *mode.split()) if mode else []
        return build(PROGRAMS / name, tmp_path_factory.mktemp("program"), *options, *ours, "-pthread", "-ldl", "-lm")

    return built


@pytest.fixture(scope="session")
def faulty(program):
    """The variables that put the fault-injecting shim in front of OpenCL."""
    return {"LD_PRELOAD": program("shim.c", "-shared", "-fPIC", mode=None)}
