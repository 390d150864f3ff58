"""The C compiler and the Python that libraries are built with, or what to install for them."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path

from clublas.errors import SetupError

VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"
CONFIG = sysconfig.get_config_vars()  # before any thread builds: Python 3.11 lets others see it half filled
RUN_TIME_PACKAGES = "clublas _cffi_backend fypp numpy platformdirs pyopencl pytools siphash24 typing_extensions"


def compiler() -> list[str]:
    named = shlex.split(os.environ.get("CC", ""))
    for command in [named] if named else [["cc"], ["gcc"], ["clang"]]:
        if shutil.which(command[0]):
            return command
    raise SetupError(f"no C compiler found{f' (CC is {named[0]})' if named else ''}; install gcc, or set CC")


def python_executable() -> str:
    """The same whichever of its names this Python was started by, so that libraries are not rebuilt."""
    versioned = Path(sys.executable).with_name(f"python{VERSION}")
    return str(versioned) if versioned.exists() and versioned.samefile(sys.executable) else sys.executable


def python_headers() -> Path:
    folder = Path(sysconfig.get_path("include"))
    if not (folder / "Python.h").is_file():
        raise SetupError(f"Python.h is not in {folder}; install python{VERSION}-dev (python3-devel on Fedora)")
    return folder


def libpython() -> Path:
    """Found by looking, because conda's sysconfig denies having one."""
    stem = f"libpython{CONFIG.get('LDVERSION')}.so"
    libdir = Path(CONFIG.get("LIBDIR") or "/")
    for folder in (Path(sys.base_prefix, "lib"), libdir, libdir / (CONFIG.get("MULTIARCH") or "")):
        for name in (f"{stem}.1.0", stem):
            if (folder / name).is_file():
                return folder / name
    raise SetupError(f"no shared {stem} found; install libpython{VERSION}, or use a Python built with --enable-shared")


def package_folders() -> list[str]:
    """The entries of sys.path that the backend is imported from: --user, --target and PYTHONPATH installs need them."""
    specs = [find_spec(name) for name in RUN_TIME_PACKAGES.split()]
    origins = [Path(spec.origin).absolute() for spec in specs if spec and spec.origin]
    roots = {origin.parents[1] if origin.stem == "__init__" else origin.parent for origin in origins}
    return list(dict.fromkeys(str(entry) for entry in (Path(path).absolute() for path in sys.path) if entry in roots))


def compile_c(*arguments: str | Path) -> None:
    done = subprocess.run([*compiler(), *arguments], capture_output=True, text=True, errors="replace")
    if done.returncode:
        lines = done.stderr.splitlines() or ["no message"]
        cause = next((line for line in lines if "error" in line), lines[-1])
        raise SetupError(
            f"the C compiler failed ({cause.strip()}); check that libc6-dev is installed and the disk has room"
        )
