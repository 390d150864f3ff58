"""The numerical tests and netlib's testers on Mesa's rusticl and Intel's CPU runtime, which scripts/setup unpacks."""

import sys
from functools import cache
from pathlib import Path

import pytest

from support.programs import CLUBLAS, ROOT, succeed

pytestmark = pytest.mark.long
HOURS = 3600
RUSTICL = {"RUSTICL_ENABLE": "llvmpipe", "RUSTICL_FEATURES": "fp64"}
DRIVERS = {  # its library, part of its platform's name, and its variables
    "rusticl-gpu": ("mesa/usr/lib/*/libRusticlOpenCL.so.1", "rusticl", RUSTICL | {"RUSTICL_DEVICE_TYPE": "gpu"}),
    "rusticl-cpu": ("mesa/usr/lib/*/libRusticlOpenCL.so.1", "rusticl", RUSTICL | {"RUSTICL_DEVICE_TYPE": "cpu"}),
    "intel": ("intel/lib/libintelocl.so", "Intel(R) OpenCL", {}),
}
# The first brings a driver of its own; the others start this suite's own checks of tools, not of a device.
NOT_OF_THE_DEVICE = ("test_oclgrind.py", "test_tuning.py")


@cache
def alone(driver):
    """The variables under which the loader sees this driver and no other, and what `doctor` then says."""
    pattern, _, variables = DRIVERS[driver]
    for library in Path(sys.prefix, "drivers").glob(pattern):
        variables = variables | {"OCL_ICD_VENDORS": library, "OCL_ICD_FILENAMES": None, "CLUBLAS_DEVICE": None}
        return variables, succeed(*CLUBLAS, "doctor", env=variables, timeout=HOURS).stdout
    pytest.skip(f"scripts/setup long has not unpacked {driver}")


@pytest.mark.parametrize("driver", DRIVERS)
def test_doctor_passes(driver):
    (chosen,) = (line for line in alone(driver)[1].splitlines() if line.startswith("chosen"))
    assert DRIVERS[driver][1] in chosen


def pytest_there(driver, *arguments):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-p", "support.without_fp64"]
    variables = alone(driver)[0] | {"PYTHONPATH": ROOT / "tests"}
    print(succeed(*command, *arguments, env=variables, cwd=ROOT, timeout=3 * HOURS).stdout)


@pytest.mark.parametrize("driver", DRIVERS)
def test_numerics(driver):
    ignored = [f"--ignore=tests/numerics/{name}" for name in NOT_OF_THE_DEVICE]
    pytest_there(driver, "tests/numerics", "tests/front_ends/test_queued_rotations.py", *ignored)


@pytest.mark.parametrize("driver", DRIVERS)
def test_factorisations(driver):
    """In every precision, but not with the stand-ins for sm_90's kernels."""
    chosen = "gpu-s or gpu-c" if "no fp64" in alone(driver)[1] else "not sm_90"
    pytest_there(driver, "tests/factor", "-m", "not soak", "-k", chosen)


@pytest.mark.parametrize("mode", ["thunking", "device"])
@pytest.mark.parametrize("driver", DRIVERS)
def test_netlibs_testers(driver, mode):
    variables, findings = alone(driver)
    letters = "sc" if "no fp64" in findings else "sdcz"
    # sblat1 also calls sdsdot, which sums in double precision.
    testers = [f"{letter}blat{level}" for level in "123" for letter in letters]
    testers = testers[1:] if letters == "sc" else testers
    blat = [sys.executable, "-m", "blat", "--jobs", 1, "--modes", mode, "--testers", *testers]
    print(succeed(*blat, env=variables, cwd=ROOT, timeout=3 * HOURS).stdout)
