"""Compiles the programs in fortran/ once, and links the same objects to clublas and to NVIDIA's libraries."""

import shutil
import subprocess
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from clublas.bench.contestants import NVIDIA, OURS, Binding, cuda_flags, nvidia_binding, skip
from clublas.build import libraries, toolchain
from clublas.build.variants import Variant
from clublas.errors import SetupError

LEGACY = "legacy names"  # of clublas, as a peer of its handles
COMPILER = "gfortran"  # whose convention NVIDIA's wrappers are built for
SOURCES = {  # by mode; a module stands before its users
    "device": ("harness", "device_arrays", "complex_qr", "factorisations", "products", "vector_loops", "device"),
    "thunking": ("harness", "thunking"),
}
SOURCES["cuda"] = SOURCES["device"]
HANDLES = Path(__file__).with_name("cuda") / "handles.c"  # which puts those on a handle


def has_compiler() -> bool:
    return shutil.which(COMPILER) is not None


def _fortran(folder: Path, *arguments: str | Path) -> None:
    done = subprocess.run([COMPILER, *arguments], cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise SetupError(f"{COMPILER} failed ({' '.join(done.stderr.split())[-300:]})")


def compile_objects(folder: Path, modes: Iterable[str] = SOURCES) -> None:
    for name in dict.fromkeys(name for mode in modes for name in SOURCES[mode]):
        _fortran(folder, "-O3", "-fPIC", "-c", Path(__file__).with_name("fortran") / f"{name}.f90")


def _linking(mode: str, library: str, binding_object: Path) -> list[str | Path] | None:
    """What follows the Fortran's objects. None if the library is not installed."""
    if library == LEGACY or (library == OURS and mode != "cuda"):
        return [*libraries.flags(Variant("device" if library == LEGACY else mode))]
    if mode == "cuda":
        flags = cuda_flags(library)
        binding = Binding(HANDLES, flags[:1], flags) if flags else None
    else:
        binding = nvidia_binding(mode)
    if not binding:
        return None
    toolchain.compile_c("-O2", "-fPIC", *binding.compiling, "-c", binding.source, "-o", binding_object)
    return [binding_object, *binding.linking]


def link(
    folder: Path, modes: list[str], objects: Path | None = None, with_peer: bool = True
) -> dict[str, dict[str, Path]]:
    """The executables, by mode and library. With a folder that `compile_objects` filled, no Fortran is needed."""
    if not objects:
        compile_objects(folder, modes)

    def executable(mode: str, library: str) -> Path | None:
        program = folder / f"{mode}-{library}"
        inputs = [(objects or folder).absolute() / f"{name}.o" for name in SOURCES[mode]]
        try:
            if not (flags := _linking(mode, library, program.with_suffix(".o"))):
                return None
            if objects:
                toolchain.compile_c(*inputs, *flags, "-l:libgfortran.so.5", "-lm", "-o", program)
            else:
                _fortran(folder, *inputs, *flags, "-o", program)
        except SetupError as failure:
            skip(f"{library} in {mode} mode", failure)
            return None
        return program

    names = {mode: [OURS, *[NVIDIA] * with_peer, *[LEGACY] * (mode == "cuda")] for mode in modes}
    with ThreadPoolExecutor() as threads:
        jobs = {mode: {name: threads.submit(executable, mode, name) for name in names[mode]} for mode in modes}
    return {mode: {name: made for name, job in jobs[mode].items() if (made := job.result())} for mode in modes}
