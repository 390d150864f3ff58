"""`clublas run`: becomes the program, with blas mode's library preloaded, or with ours in place of NVIDIA's."""

import hashlib
import os
import shutil
import signal
import sys
import tempfile
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from clublas import settings
from clublas.build import layout, libraries
from clublas.build.variants import Variant
from clublas.commands import cuda_linkage
from clublas.commands.executable import Linkage, linkage, linking_text
from clublas.device.process import is_private_folder
from clublas.errors import SetupError

BLAS = Variant("blas")


def _preloadable(lib: Path) -> Path:
    """LD_PRELOAD cannot hold a space, so such a folder gets a symbolic link in one that is the user's alone."""
    if " " not in str(lib):
        return lib
    name = hashlib.sha256(os.fsencode(lib)).hexdigest()[:12]
    link = Path(tempfile.gettempdir(), f"clublas-preload-{os.getuid()}", name)
    if set(str(link)) & set(" :$") or not is_private_folder(link.parent):
        raise SetupError(
            f"the folder '{lib}' has a space in its path, which LD_PRELOAD cannot carry, and {link.parent} "
            "cannot hold a link to it; set CLUBLAS_HOME to one without"
        )
    with suppress(FileExistsError):  # an earlier run or another rank made it
        link.symlink_to(lib)
    return link


def _home() -> Path:
    home = settings.home()
    if set(str(home)) & set(":$"):
        raise SetupError(
            f"the folder '{home}' has one of : $ in its path, which the loader cannot search; "
            "set CLUBLAS_HOME to one without"
        )
    return home


def _preloading() -> str:
    """By its full path, since a job script may set LD_LIBRARY_PATH afresh."""
    home = _home()
    libraries.build(home, BLAS)
    theirs = os.environ.get("LD_PRELOAD", "")
    preloads = [str(_preloadable(home / "lib") / BLAS.soname), theirs]  # ahead of a preloaded BLAS
    if "san.so" in theirs:  # sanitizers insist on being first
        preloads.reverse()
    return ":".join(filter(None, preloads))


def _inherited() -> dict[str, str]:
    """The environment as we were given it: Python changes LC_CTYPE in its own."""
    entries = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
    return {name: value for name, _, value in (entry.partition("=") for entry in entries) if name}


def _say(line: str) -> None:
    print(f"clublas: {line}", file=sys.stderr, flush=True)


def _prepend(environment: dict[str, str], variable: str, entry: str) -> None:
    environment[variable] = ":".join(filter(None, [entry, environment.get(variable)]))


def _for_blas(name: str, path: str | None) -> dict[str, str]:
    found = linkage(Path(path)) if path else Linkage.DYNAMIC
    if found in (Linkage.STATIC, Linkage.STATIC_BLAS, Linkage.STATIC_LAPACK):
        _say(
            f"{name} {found.value}, so those calls stay on the host; "
            "relink it dynamically with `clublas flags --mode blas` before its LAPACK and BLAS"
        )
    environment = _inherited()
    if found is not Linkage.CLUBLAS:
        environment["LD_PRELOAD"] = _preloading()
        if path and b"__asan_default_options" in linking_text(Path(path)):  # which replace those in blas/host.c
            _prepend(environment, "ASAN_OPTIONS", "verify_asan_link_order=0")
    return environment


def _for_cuda(name: str, path: str | None) -> dict[str, str]:
    home, environment = _home(), _inherited()
    libraries.build(home, tree=True)
    ours = layout.tree_libraries(home)
    if layout.REDIRECT not in environment.get("LD_AUDIT", ""):  # else this run is inside another
        _prepend(environment, "LD_AUDIT", str(ours / layout.REDIRECT))
    if path:
        if b"__asan_init" in linking_text(Path(path)):  # docs/linking.md says why
            _prepend(environment, "ASAN_OPTIONS", "intercept_tls_get_addr=0")
        for line in cuda_linkage.warnings(name, Path(path), environment):
            _say(line)
    return environment


def main(arguments: Namespace) -> int:
    command = arguments.program[1:] if arguments.program[:1] == ["--"] else arguments.program
    if not command or not command[0]:
        _say("name a program, as in: clublas run -- ./simulation")
        return 2
    name, path = command[0], shutil.which(command[0])
    environment = (_for_cuda if arguments.cuda else _for_blas)(name, path)
    if settings.text("CLUBLAS_PROFILE"):
        environment["CLUBLAS_PROFILED_PROCESS"] = str(os.getpid())  # for core/profile.c
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvpe(name, command, environment)
    except OSError as error:
        is_here = not path and os.sep not in name and Path(name).is_file()
        hint = f"; for the one in this folder, write ./{name}" if is_here else ""
        _say(f"cannot run {name}: {error.strerror}{hint}")
        return 127 if isinstance(error, FileNotFoundError) else 126  # as a shell would
