"""Builds libraries into a folder that many processes may be using and building in at once.

There is no lock. Each file is made aside and renamed into place, and a stamp, written last, says what it was made from.
"""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from clublas import settings
from clublas.build import sources, toolchain
from clublas.build.variants import Variant
from clublas.errors import SetupError
from clublas.resources import folder

CORE = "libclublas_core.so.1"
SHARED = ("-shared", "-fPIC", "-std=gnu11", "-D_GNU_SOURCE", "-pthread", "-Wl,-z,nodelete")
CORE_VERSIONS = "CLUBLAS_SANITIZER { global: __cxa_throw; };"  # core/sanitizer.c says why


@cache
def _source_digest() -> bytes:
    package = Path(__file__).parent
    inputs = [*folder("fortran_iface").rglob("*"), *folder("symbol_maps").glob("*.toml"), *package.glob("*.py")]
    inputs += package.parent.glob("spec/*.py")
    files = sorted(path for path in inputs if path.is_file() and path.suffix != ".pyc")
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).digest()


def include_folder(root: Path, variant: Variant) -> Path:
    return root / "include" / "clublas" / variant.name


def _sweep(stamps: Path) -> None:
    """Removes the scratch folders of builds that were killed over an hour ago."""
    for scratch in stamps.glob(".*"):
        with suppress(OSError):
            if scratch.stat().st_mtime < time.time() - 3600:
                shutil.rmtree(scratch)


def _publish(root: Path, name: str, recipe: str, wanted: list[Path], make: Callable[[Path], dict[Path, Path]]) -> None:
    """Unless it is current, runs `make` in a scratch folder and moves each file that it names to its place."""
    stamp = root / "lib" / "clublas-stamps" / name
    digest = hashlib.sha256(_source_digest() + os.fsencode(recipe)).hexdigest().encode()
    if stamp.is_file() and stamp.read_bytes() == digest and all(path.exists() for path in wanted):
        return
    try:
        stamp.parent.mkdir(parents=True, exist_ok=True)
        _sweep(stamp.parent)
        with tempfile.TemporaryDirectory(dir=stamp.parent, prefix=".") as scratch:
            Path(scratch, "stamp").write_bytes(digest)
            for made, place in (make(Path(scratch)) | {Path(scratch, "stamp"): stamp}).items():
                place.parent.mkdir(parents=True, exist_ok=True)
                os.replace(made, place)
    except OSError as error:
        raise SetupError(f"cannot write to {root} ({error.strerror}); set CLUBLAS_HOME to a writable folder") from error


def _versioned(scratch: Path) -> list[str]:
    return ["-Xlinker", f"--version-script={scratch / 'exports.map'}"]


def build_core(root: Path) -> None:
    header, iface, lib = sources.interpreter_header(settings.home()), folder("fortran_iface"), root / "lib"

    def make(scratch: Path) -> dict[Path, Path]:
        (scratch / "interpreter.h").write_text(header, encoding="ascii")
        sources.write_bridge(scratch / "bridge.c")
        includes = ("-I", scratch, "-I", toolchain.python_headers())
        # Neither links libpython: the core opens it, or finds it in the process.
        toolchain.compile_c(
            *SHARED, "-O2", "-D_CFFI_NO_LIMITED_API", *includes, scratch / "bridge.c", "-o", scratch / "bridge"
        )
        core = sorted((iface / "core").glob("*.c"))
        (scratch / "exports.map").write_text(CORE_VERSIONS, encoding="ascii")
        link = (f"-Wl,-soname,{CORE}", *_versioned(scratch), "-o", str(scratch / CORE), "-ldl", "-lm")
        toolchain.compile_c(*SHARED, "-O2", "-fvisibility=hidden", "-I", scratch, "-I", iface, *core, *link)
        return {scratch / "bridge": lib / sources.BRIDGE, scratch / CORE: lib / CORE}

    _publish(root, "core", header, [lib / CORE, lib / sources.BRIDGE], make)


def build_variant(root: Path, variant: Variant) -> None:
    iface, lib, link_name = folder("fortran_iface"), root / "lib", f"lib{variant.library}.so"
    run_path = f"$ORIGIN:{lib}"  # to the core; through a symbolic link, $ORIGIN is the link's folder

    def make(scratch: Path) -> dict[Path, Path]:
        private, public = sources.variant_files(variant)
        for name, text in (private | public).items():
            (scratch / name).write_text(text, encoding="utf-8")
        routing = sorted((iface / "blas").glob("*.c")) if variant.mode == "blas" else []
        options = ["-O2" if routing else "-O1", "-fvisibility=hidden", f"-I{scratch}", f"-I{iface}", f"-I{iface}/blas"]
        options.append("-DCLUBLAS_ALIGNED(bytes)=")  # a caller's complex number may be aligned only as its parts are
        link = [f"-Wl,-soname,{variant.soname}", "-Wl,--disable-new-dtags", "-Xlinker", f"-rpath={run_path}"]
        link += ["-ldl", "-lm", *_versioned(scratch) * bool(variant.symbol_version)]
        inputs = [scratch / "entries.c", *routing, lib / CORE]
        toolchain.compile_c(*SHARED, *options, *inputs, *link, "-o", scratch / variant.soname)
        (scratch / link_name).symlink_to(variant.soname)
        places = {scratch / name: include_folder(root, variant) / name for name in public}
        return places | {scratch / name: lib / name for name in (variant.soname, link_name)}

    _publish(root, variant.name, run_path, [lib / link_name, include_folder(root, variant)], make)


def build(root: Path, variant: Variant) -> None:
    build_core(root)
    build_variant(root, variant)


def link_flags(root: Path, variant: Variant) -> list[str]:
    """--no-as-needed lets them stand before the sources. In blas mode it stays on, for the host BLAS that follows."""
    libraries = [f"-l{variant.library}", *["-lOpenCL"] * variant.takes_opencl_buffers]
    if variant.mode == "blas":
        libraries = ["-Wl,--no-as-needed", *libraries]
    else:
        libraries = ["-Wl,--push-state,--no-as-needed", *libraries, "-Wl,--pop-state"]
    lib = root / "lib"
    run_path = ["-Xlinker", f"-rpath={lib}"] if "," in str(lib) else [f"-Wl,-rpath,{lib}"]
    return [f"-L{lib}", *run_path, *libraries]


def flags(variant: Variant) -> list[str]:
    """Builds what is missing in the home folder."""
    root = settings.home()
    if not settings.is_linkable(root):
        raise SetupError(
            f"the folder '{root}' has a space or one of : $ * ? [ in its path, which flags cannot carry; "
            "set CLUBLAS_HOME to one without"
        )
    build(root, variant)
    return [f"-I{include_folder(root, variant)}", *link_flags(root, variant)]
