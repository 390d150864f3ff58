"""Times whole algorithms in Fortran, under clublas and under NVIDIA's wrappers, and compares their results."""

import math
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from clublas import settings
from clublas.bench import fortran_programs
from clublas.bench.contestants import OURS, skip
from clublas.precision import PRECISIONS

ORDER, PASSES = 2048, 3
TIMEOUT = 600  # seconds for one process
WORST_ERROR = 1e-10  # relative; the largest of a right result is LU's, about 1e-13 at order 2048
AGREEMENT = 1e-8  # relative; LU's factors amplify the differences in two libraries' rounding
SINGLE_TOLERANCE = 2e-3  # for both, in single precision; LU's error grows with the order, to a few 1e-4


class Algorithm(NamedTuple):
    key: str  # as the program knows it
    name: str
    mode: str = "device"
    precision: str = "d"
    is_whole: bool = True  # else it is a loop over one routine: its time is per call, and it is not in the mean


def algorithms(n: int = ORDER) -> list[Algorithm]:
    gemms = {"gemm_small": n // 32, "gemm_medium": n // 8, "gemm_large": n // 2}
    return [
        Algorithm("lu", "LU in blocks of 64"),
        Algorithm("gram_schmidt", "Gram-Schmidt"),
        Algorithm("conjugate_gradients", "Conjugate gradients"),
        Algorithm("column_sweep", "A sweep over columns"),
        Algorithm("small_products", "Small products"),
        Algorithm("allocate_multiply_free", "Allocate, multiply, free"),
        Algorithm("givens", "Givens rotations"),
        Algorithm("householder", "Complex Householder QR", precision="z"),
        Algorithm("cholesky", "Cholesky in blocks of 64"),
        Algorithm("subspace_iteration", "Subspace iteration, thunking", "thunking"),
        Algorithm("axpy_chain", f"daxpy n={n}, chained", is_whole=False),
        *(Algorithm(key, f"dgemm n={order}, thunking", "thunking", is_whole=False) for key, order in gemms.items()),
    ]


def on_handles() -> list[Algorithm]:
    """Those on device pointers again, through the handle API."""
    chosen = [algorithm for algorithm in algorithms() if algorithm.mode == "device" and algorithm.is_whole]
    return [algorithm._replace(mode="cuda") for algorithm in chosen]


class Pass(NamedTuple):
    seconds: float
    error: float
    length: float  # of the result; with its direction, its fingerprint
    direction: float

    def agrees_with(self, other: "Pass", tolerance: float) -> bool:
        same_length = math.isclose(self.length, other.length, rel_tol=tolerance)
        return same_length and abs(self.direction - other.direction) <= tolerance


@dataclass
class Result:
    name: str
    is_whole: bool
    seconds: dict[str, float] = field(default_factory=dict)  # by library, the best pass
    first_pass: dict[str, float] = field(default_factory=dict)
    errors: dict[str, float] = field(default_factory=dict)
    wrong: list[str] = field(default_factory=list)  # those too that did not finish


def _output(program: Path, n: int, keys: list[str], timeout: float) -> tuple[bytes, str]:
    """What the program printed, and why it ended."""
    try:
        done = subprocess.run([program, str(n), str(PASSES), *keys], capture_output=True, timeout=timeout)
    except subprocess.TimeoutExpired as late:
        return late.stdout or b"", f"not done in {timeout:g} s"
    messages = done.stderr.decode(errors="replace")
    if settings.switch("CLUBLAS_PROFILE"):
        sys.stderr.write(messages)
    return done.stdout, f"exit status {done.returncode}: {' '.join(messages.split())[:300]}"


def _run(program: Path, n: int, keys: list[str], timeout: float) -> Iterator[tuple[str, list[Pass]]]:
    """All in one process. If one ends it, the rest get another."""
    while keys:
        printed, ending = _output(program, n, keys, timeout)
        passes: dict[str, list[Pass]] = {key: [] for key in keys}
        for line in printed.decode(errors="replace").splitlines():
            if line.startswith("timing "):
                _, key, seconds, steps, *checks = line.split()
                passes[key].append(Pass(float(seconds) / int(steps), *map(float, checks)))
        while keys and len(passes[keys[0]]) == PASSES:
            yield keys[0], passes[keys[0]]
            keys = keys[1:]
        if keys:
            skip(f"{keys[0]} in {program.name}", ending)
            keys = keys[1:]


def judge(algorithm: Algorithm, runs: dict[str, list[Pass] | None]) -> Result:
    """Where two results pass their own checks and still differ, the fault is taken to be clublas's."""
    result, right = Result(algorithm.name, algorithm.is_whole), {}
    is_double = PRECISIONS[algorithm.precision].is_double
    worst_error, agreement = (WORST_ERROR, AGREEMENT) if is_double else (SINGLE_TOLERANCE, SINGLE_TOLERANCE)
    for library, passes in runs.items():
        if passes:
            result.seconds[library] = min(one.seconds for one in passes)
            result.first_pass[library] = passes[0].seconds
            result.errors[library] = max(math.inf if math.isnan(one.error) else one.error for one in passes)
        if passes and result.errors[library] <= worst_error:
            right[library] = passes
        else:
            result.wrong.append(library)
    pairs = [pair for theirs in right.values() for pair in zip(right.get(OURS, ()), theirs, strict=False)]
    if not all(ours.agrees_with(theirs, agreement) for ours, theirs in pairs):
        skip(algorithm.name, "the libraries' results differ")
        result.wrong.append(OURS)
    return result


def compare(programs: dict[str, Path], chosen: list[Algorithm], n: int, timeout: float = TIMEOUT) -> list[Result]:
    """Runs each library's program in turn."""
    keys = [algorithm.key for algorithm in chosen]
    runs: dict[str, dict[str, list[Pass]]] = {OURS: {}}
    runs |= {library: dict(_run(program, n, keys, timeout)) for library, program in programs.items()}
    return [judge(one, {library: passes.get(one.key) for library, passes in runs.items()}) for one in chosen]


def measure(
    chosen: list[Algorithm],
    n: int = ORDER,
    objects: Path | None = None,
    timeout: float = TIMEOUT,
    with_peer: bool = True,
) -> list[Result]:
    """`objects` is a folder that `fortran_programs.compile_objects` filled, for a machine with no Fortran compiler."""
    if chosen and not objects and not fortran_programs.has_compiler():
        skip("the whole algorithms", f"no Fortran compiler; install {fortran_programs.COMPILER}")
        return []
    results: dict[Algorithm, Result] = {}
    with tempfile.TemporaryDirectory() as folder:
        modes = sorted({algorithm.mode for algorithm in chosen})
        for mode, programs in fortran_programs.link(Path(folder), modes, objects, with_peer).items():
            in_mode = [algorithm for algorithm in chosen if algorithm.mode == mode]
            results.update(zip(in_mode, compare(programs, in_mode, n, timeout), strict=True))
    return [results[algorithm] for algorithm in chosen]
