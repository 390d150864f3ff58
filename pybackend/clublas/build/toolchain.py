"""The C compiler and the Python that libraries are built with, or what to install for them."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from clublas.errors import SetupError

VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"
CONFIG = sysconfig.get_config_vars()  # before any thread builds: Python 3.11 lets others see it half filled
COMPILING = ("-fPIC", "-std=gnu11", "-D_GNU_SOURCE", "-pthread")


def compiler() -> list[str]:
    named = shlex.split(os.environ.get("CC", ""))
    for command in [named] if named else [["cc"], ["gcc"], ["clang"]]:
        if shutil.which(command[0]):
            return command
    raise SetupError(f"no C compiler found{f' (CC is {named[0]})' if named else ''}; install gcc, or set CC")


def python_headers() -> Path:
    folder = Path(sysconfig.get_path("include"))
    if not (folder / "Python.h").is_file():
        raise SetupError(f"Python.h is not in {folder}; install python{VERSION}-dev (python3-devel on Fedora)")
    return folder


def compile_c(*arguments: str | Path) -> None:
    done = subprocess.run([*compiler(), *arguments], capture_output=True, text=True, errors="replace")
    if done.returncode:
        lines = done.stderr.splitlines() or ["no message"]
        cause = next((line for line in lines if "error" in line), lines[-1])
        raise SetupError(
            f"the C compiler failed ({cause.strip()}); check that libc6-dev is installed and the disk has room"
        )
