"""Builds and runs Fortran and C programs as a user would."""

import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[2]
CLUBLAS = [sys.executable, "-m", "clublas"]


def run(*command, env=None, timeout=300, **options):
    """`env` is added to the environment; a value of None removes a variable."""
    merged = {name: str(value) for name, value in (os.environ | (env or {})).items() if value is not None}
    return subprocess.run(
        [str(word) for word in command], env=merged, capture_output=True, text=True, timeout=timeout, **options
    )


def succeed(*command, **options):
    done = run(*command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@cache
def flags(*options):
    return succeed(*CLUBLAS, "flags", *options).stdout.split()


def build(source, folder, *arguments):
    """Compiles and links one source file, by its suffix, and returns the executable."""
    compiler = ["gcc"] if Path(source).suffix == ".c" else ["gfortran", f"-J{folder}"]
    program = Path(folder, Path(source).stem)
    succeed(*compiler, source, *arguments, "-o", program)
    return program


def copy_package(folder):
    """Lays the package's sources out in a folder. Like a checkout, the copy compiles its C on demand."""
    clean = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "pybackend" / "clublas", folder / "clublas", ignore=clean)
    for data in ("fortran_iface", "kernels", "symbol_maps"):
        shutil.copytree(ROOT / data, folder / "clublas" / data, ignore=clean)
    return folder / "clublas"


def messages(done):
    """The lines of stderr, less the notice that there is no GPU."""
    return [line for line in done.stderr.splitlines() if "no GPU found" not in line]
