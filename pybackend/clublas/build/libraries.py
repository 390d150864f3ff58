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
COMPILING = ("-fPIC", "-std=gnu11", "-D_GNU_SOURCE", "-pthread")
SHARED = ("-shared", *COMPILING, "-Wl,-z,nodelete")
CORE_VERSIONS = "CLUBLAS_SANITIZER { global: __cxa_throw; };"  # core/sanitizer.c says why

_objects: dict[tuple[Variant, str], bytes] = {}  # by source, since several of cuda mode's libraries hold the same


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


def publish(root: Path, name: str, recipe: str, wanted: list[Path], make: Callable[[Path], dict[Path, Path]]) -> None:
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


def _versioned(scratch: Path, script: str) -> list[str]:
    (scratch / "exports.map").write_text(script, encoding="ascii")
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
        linking = (f"-Wl,-soname,{CORE}", *_versioned(scratch, CORE_VERSIONS), "-o", str(scratch / CORE), "-ldl", "-lm")
        toolchain.compile_c(*SHARED, "-O2", "-fvisibility=hidden", "-I", scratch, "-I", iface, *core, *linking)
        return {scratch / "bridge": lib / sources.BRIDGE, scratch / CORE: lib / CORE}

    publish(root, "core", header, [lib / CORE, lib / sources.BRIDGE], make)


def write(scratch: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (scratch / name).parent.mkdir(exist_ok=True)
        (scratch / name).write_text(text, encoding="utf-8")


def compiled(scratch: Path, variant: Variant, files: dict[str, str]) -> list[Path]:
    """An object for each C source among `files`. Their headers are in `scratch`."""
    iface, objects = folder("fortran_iface"), []
    options = ["-O2" if variant.mode == "blas" else "-O1", "-fvisibility=hidden", f"-I{scratch}", f"-I{iface}"]
    options += f"-I{iface}/blas", "-DCLUBLAS_ALIGNED(bytes)="  # a caller's complex number is aligned as its parts are
    write(scratch, files)
    for name, text in files.items():
        if name.endswith(".c"):
            objects.append((scratch / name).with_suffix(".o"))
            if (variant, text) in _objects:
                objects[-1].write_bytes(_objects[variant, text])
            else:
                toolchain.compile_c("-c", *COMPILING, *options, scratch / name, "-o", objects[-1])
                _objects[variant, text] = objects[-1].read_bytes()
    return objects


def link(root: Path, objects: list[Path], library: Path, soname: str, symbol_version: str | None, up: str = "") -> None:
    """Links entry points to the core. `up` leads from the library's place to the core's."""
    lib = root / "lib"
    run_path = f"$ORIGIN{up}:{lib}"  # through a symbolic link, $ORIGIN is the link's folder
    options = ["-Xlinker", f"-soname={soname}", "-Wl,--disable-new-dtags", "-Xlinker", f"-rpath={run_path}"]
    if symbol_version:
        options += _versioned(library.parent, f"{symbol_version} {{ global: *; }};")
    toolchain.compile_c(*SHARED, *objects, lib / CORE, *options, "-ldl", "-lm", "-o", library)


def build_variant(root: Path, variant: Variant) -> None:
    lib, link_name = root / "lib", f"lib{variant.library}.so"

    def make(scratch: Path) -> dict[Path, Path]:
        private, public = sources.variant_files(variant)
        if variant.mode == "blas":
            routing = sorted((folder("fortran_iface") / "blas").glob("*.c"))
            private |= {path.name: path.read_text(encoding="utf-8") for path in routing}
        objects = compiled(scratch, variant, private | public)
        link(root, objects, scratch / variant.soname, variant.soname, variant.symbol_version)
        (scratch / link_name).symlink_to(variant.soname)
        places = {scratch / name: include_folder(root, variant) / name for name in public}
        return places | {scratch / name: lib / name for name in (variant.soname, link_name)}

    publish(root, variant.name, str(lib), [lib / link_name, include_folder(root, variant)], make)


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
