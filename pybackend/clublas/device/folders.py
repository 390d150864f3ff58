"""Folders for compiled kernels, and the linker: PoCL aborts the program where it lacks either."""

import os
from functools import cache
from pathlib import Path

from clublas import settings
from clublas.device.process import is_private_folder
from clublas.errors import SetupError

ROOM_BYTES = 16 << 20  # enough for the kernels of a few routines, and the compiler's temporary files

_moved: Path | None = None  # where PoCL keeps its kernels on our word, having started after we did


def _is_noexec(folder: Path) -> bool:
    return os.path.isdir(folder) and bool(os.statvfs(folder).f_flag & os.ST_NOEXEC)


def _can_hold_kernels(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        disk = os.statvfs(folder)
    except OSError:
        return False
    return os.access(folder, os.W_OK) and disk.f_bavail * disk.f_frsize > ROOM_BYTES and not _is_noexec(folder)


@cache
def spare() -> Path | None:
    """For kernels that the user's cache folder cannot hold. Hardened nodes mount /tmp noexec too."""
    parents = filter(None, (os.environ.get("TMPDIR"), "/tmp", str(settings.home())))
    spares = (Path(parent, f"clublas-kernels-{os.getuid()}").absolute() for parent in parents)
    return next((folder for folder in spares if is_private_folder(folder) and _can_hold_kernels(folder)), None)


def _pocls_own_choice() -> Path | None:
    caches = os.environ.get("XDG_CACHE_HOME") or (os.environ.get("HOME") and f"{os.environ['HOME']}/.cache")
    usual = os.environ.get("POCL_CACHE_DIR") or (caches and f"{caches}/pocl/kcache")
    return Path(usual) if usual else None


def of_pocl() -> Path | None:
    return _moved or _pocls_own_choice()


def pocl_variables() -> dict[str, str]:
    """PoCL would take over SIGFPE, and aborts if it cannot write its kernels or load them: then it gets no devices."""
    global _moved
    values = {"POCL_SIGFPE_HANDLER": "0", "HWLOC_PLUGINS_PATH": "/dev/null"}  # it sets the latter itself, for good
    usual = _pocls_own_choice()
    if usual and _can_hold_kernels(usual):
        return values
    if not (other := spare()):
        return values | {"POCL_DEVICES": "none"}
    if b"/libpocl" not in Path("/proc/self/maps").read_bytes():  # else it has chosen already
        _moved = other
    return values | {"POCL_CACHE_DIR": str(other)}


@cache
def require_loadable_kernels() -> None:
    folder = of_pocl() or Path("/tmp")
    if _is_noexec(folder):
        raise SetupError(
            f"PoCL cannot load kernels from {folder}, which is mounted noexec; set POCL_CACHE_DIR to another folder"
        )


def path_with_linker() -> str:
    """For a program that has no PATH, or has cut it down."""
    return os.pathsep.join(filter(None, (os.environ.get("PATH"), os.defpath)))


def has_linker(path: str) -> bool:
    import shutil  # only a program that compiles needs it

    return bool(shutil.which("ld", path=path))


def require_linker() -> None:
    """PoCL runs `ld` for each new kernel."""
    if not has_linker(path_with_linker()):
        raise SetupError("PoCL needs the linker `ld` to compile kernels; install binutils, or add its folder to PATH")
