"""The rows in cuda/: one C program on NVIDIA's public API, built against clublas and against NVIDIA's libraries."""

import tempfile
from pathlib import Path

from clublas.bench import algorithms
from clublas.bench.algorithms import Algorithm, Result
from clublas.bench.contestants import NVIDIA, OURS, cuda_flags, skip
from clublas.build import toolchain
from clublas.errors import SetupError
from clublas.precision import PRECISIONS

SOURCES = [Path(__file__).with_name("cuda") / f"{name}.c" for name in ("harness", "streams", "factorisations")]


def _row(function: str, order: int, name: str, letter: str = "d") -> Algorithm:
    return Algorithm(f"{function},{letter},{order}", name, "cuda", letter)


def streams(n: int) -> list[Algorithm]:
    return [
        _row("conjugate_gradients", n // 4, f"Conjugate gradients, scalars on the device, n={n // 4}"),
        *(_row("batched_gemm", order, f"Strided batch of {n // 2} dgemm n={order}") for order in (8, 32, 128)),
        _row("pinned_upload", n // 2, f"Pinned copy to the device, n={n // 2}"),
        _row("pinned_download", n // 2, f"Pinned copy to the host, n={n // 2}"),
        *(_row("two_streams", order, f"Upload, dgemm and download in two streams, n={order}") for order in (n // 2, n)),
    ]


def factorisations(n: int, largest_buffer: int) -> list[Algorithm]:
    return [
        _row(routine, order, f"{letter}{routine} n={order}", letter)
        for order in (n // 4, n, 2 * n)
        for letter, precision in PRECISIONS.items()
        for routine in ("getrf", "potrf", "geqrf")
        if order**2 * precision.size <= largest_buffer
    ]


def link(folder: Path, with_peer: bool = True) -> dict[str, Path]:
    """The executables, by library."""
    programs = {}
    for library in (OURS, *[NVIDIA] * with_peer):
        try:
            if flags := cuda_flags(library):
                toolchain.compile_c("-O2", *SOURCES, *flags, "-lm", "-o", folder / library)
                programs[library] = folder / library
        except SetupError as failure:
            skip(f"{library} in cuda mode", failure)
    return programs


def measure(chosen: list[Algorithm], n: int, with_peer: bool = True) -> list[Result]:
    with tempfile.TemporaryDirectory() as folder:
        return algorithms.compare(link(Path(folder), with_peer), chosen, n)
