"""Ranks on one node spread over its devices, and ScaLAPACK runs on them."""

import re
import sys

import pytest

from support.blas_mode import ALWAYS, RUN, calls, mpirun
from support.programs import ROOT, succeed

SEVERAL = {"POCL_DEVICES": "pthread pthread pthread", "CLUBLAS_DEVICE": None}
# Prints the chosen device's place among PoCL's, so that a GPU on this machine makes no difference.
CHOICE = """
import os, sys
from clublas.device import selection
devices = [device for device in selection.all_devices() if "Portable" in device.platform.name]
for setting in sys.argv[1:] or [""]:
    added = dict(pair.split("=") for pair in setting.split())
    os.environ.update(added)
    os.write(1, b"%d\\n" % selection.choose(devices))
    for name in added:
        del os.environ[name]
"""


def test_each_launchers_local_rank_picks_a_device():
    expected = {
        "": 0,
        "OMPI_COMM_WORLD_LOCAL_RANK=1": 1,
        "MPI_LOCALRANKID=2": 2,
        "SLURM_LOCALID=1": 1,
        "SLURM_LOCALID=5": 2,
        "SLURM_LOCALID=0 OMPI_COMM_WORLD_LOCAL_RANK=2": 2,
        "SLURM_LOCALID=2 CLUBLAS_DEVICE=1": 1,
    }
    done = succeed(sys.executable, "-c", CHOICE, *expected, env=SEVERAL)
    assert dict(zip(expected, map(int, done.stdout.split()), strict=True)) == expected


def test_ranks_under_mpirun_take_turns():
    done = succeed(*mpirun(4), sys.executable, "-c", CHOICE, env=SEVERAL)
    assert sorted(done.stdout.split()) == ["0", "0", "1", "2"]


@pytest.mark.parametrize(("ranks", "grid"), [(2, "1 x 2"), pytest.param(4, "2 x 2", marks=pytest.mark.long)])
def test_the_pdgemm_example(tmp_path, ranks, grid):
    succeed("mpif90.openmpi", ROOT / "examples/pdgemm.f90", "-lscalapack-openmpi", "-o", tmp_path / "pdgemm")
    done = succeed(*mpirun(ranks), *RUN, tmp_path / "pdgemm", 301, env=ALWAYS | SEVERAL)
    assert done.stdout.split() == f"n = 301 on a {grid} grid: mean relative error 0.0E+00".split()
    assert re.findall(r"dgemm +(\d+) device", done.stderr) == ["1"] * ranks  # one deep panel each
    assert not calls(done, "host")
