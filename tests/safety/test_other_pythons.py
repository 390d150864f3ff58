"""Debian's Python and conda's, with the dependencies from the package index."""

import shutil
import sys
from importlib.metadata import requires
from pathlib import Path

import pytest

from support.programs import build, copy_package, flags, messages, run, succeed

pytestmark = pytest.mark.long


def serves_programs_and_itself(python, sources, folder):
    dependencies = [line for line in requires("clublas") if "extra" not in line]
    succeed(sys.executable, "-m", "pip", "--python", python, "install", "--target", folder / "site", *dependencies)
    copy_package(folder / "site")
    variables = {"PYTHONPATH": folder / "site", "CLUBLAS_HOME": folder / "home"}
    words = succeed(python, "-m", "clublas", "flags", env=variables).stdout.split()
    done = succeed(build(sources / "dot.c", folder, *words))
    assert (done.stdout, messages(done)) == ("14\n", [])

    succeed(python, "-m", "clublas", "flags", "--mode", "thunking", env=variables)
    done = run(python, sources / "host.py", folder / "home" / "lib" / "libclublas_thunking.so.1", env=variables)
    assert (done.returncode, done.stdout.split(), messages(done)) == (3, ["20540.0", "16.0"], [])


def test_debians_python(sources, tmp_path):
    serves_programs_and_itself("/usr/bin/python3", sources, tmp_path)


@pytest.mark.skipif(not shutil.which("micromamba"), reason="needs micromamba")
def test_condas_python(sources, tmp_path):
    version = "3.13" if sys.version_info.minor == 12 else "3.12"
    create = ("create", "-y", "-p", tmp_path / "conda", "--override-channels", "-c", "conda-forge")
    succeed("micromamba", *create, f"python={version}", timeout=900)
    python = tmp_path / "conda" / "bin" / "python"
    serves_programs_and_itself(python, sources, tmp_path)

    ours = Path(flags("--mode", "thunking")[1].removeprefix("-L"), "libclublas_thunking.so.1")
    done = run(python, sources / "host.py", ours)
    assert done.returncode == 1
    assert f"this process has Python {version}." in messages(done)[0]
