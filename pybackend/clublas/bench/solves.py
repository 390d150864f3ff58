"""An unmodified DGESV and ZGESV program (solves.c) under `clublas run`, beside the host's LAPACK on all cores.

python -m clublas.bench.solves [--size N] [--precisions dz] [--lapack FILE]
"""

import argparse
import ctypes.util
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from clublas import settings
from clublas.bench.contestants import HOST, OURS, UNDER_CLUBLAS, Command, Programs, skip
from clublas.build import libraries, toolchain
from clublas.build.variants import Variant

SIZE, SMALLEST = 16384, 16
PAIRED_RUN, TIMEOUT = 0.4, 600  # seconds


class Row(NamedTuple):
    name: str
    seconds: float  # of a call
    on_host: float
    error: float


def _rows(programs: Programs, program: str, letter: str, n: int) -> Iterator[Row]:
    """Below n, routed and direct calls take turns in one process, and any start-up counts."""
    name, ours = f"{letter.upper()}GESV, n =", Command((*UNDER_CLUBLAS, program), {})
    for order in (n >> halvings for halvings in range((n // SMALLEST).bit_length() - 1, 0, -1)):
        for run in programs.run({OURS: ours}, letter, order, 1, PAIRED_RUN, programs.blas).get(OURS, []):
            yield Row(f"{name} {order}", run.mean, run.direct, run.error)
    for run in programs.run({OURS: ours}, letter, n, 2, 0).get(OURS, []):
        for alone in programs.run({HOST: Command((program,), {})}, letter, n, 1, 0).get(HOST, []):
            second = run.best  # of a process, which this program reports in place of the best
            yield Row(f"{name} {n}, first call", 2 * run.mean - second, alone.mean, run.error)
            yield Row(f"{name} {n}, second call", second, alone.mean, run.error)


def measure(n: int, letters: str, lapack: Path | None = None) -> Iterator[Row]:
    library = (
        lapack.absolute() if lapack else ctypes.util.find_library("openblas") or ctypes.util.find_library("lapack")
    )
    if not library:
        skip("solves", "no host LAPACK; install libopenblas0")
        return
    libraries.build(settings.home(), Variant("blas"))
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "solves")
        linking = [library, "-Xlinker", f"-rpath={library.parent}"] if isinstance(library, Path) else [f"-l:{library}"]
        toolchain.compile_c("-O2", Path(__file__).with_name("solves.c"), *linking, "-lm", "-ldl", "-o", program)
        programs = Programs(Path(folder), None, None, TIMEOUT, rounds=1)
        programs.blas = library
        for letter in filter("dz".__contains__, letters):
            yield from _rows(programs, str(program), letter, n)


def section(n: int, letters: str, lapack: Path | None = None) -> dict[str, Any]:
    """Prints the rows as they come, and returns them for the benchmark's record."""
    rows: list[Row] = []
    for row in measure(n, letters, lapack):
        if not rows:
            print("An unmodified program under `clublas run`, copies included\n")
            print(f"| {'Row':29} | {OURS:>13} | {'host LAPACK':>13} | {'ratio':>7} | error |")
            print(f"| {'-' * 29} |", *(f"{'-' * (width - 1)}: |" for width in (13, 13, 7, 5)))
        times = (f"{1e3 * seconds:10.5g} ms |" for seconds in (row.seconds, row.on_host))
        print(f"| {row.name:29} |", *times, f"{row.on_host / row.seconds:6.2f}x | {row.error:.0e} |", flush=True)
        rows.append(row)
    print(end="\n" * bool(rows))
    return {"solves": [row._asdict() for row in rows]} if rows else {}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m clublas.bench.solves", description=__doc__)
    parser.add_argument("--size", type=int, default=SIZE, metavar="N", help=f"the largest order (default: {SIZE})")
    parser.add_argument("--precisions", type=str.lower, default="dz", help="d, z or both (default)")
    parser.add_argument("--lapack", type=Path, metavar="FILE", help="the host's (default: OpenBLAS, else liblapack)")
    given = parser.parse_args()
    return int(not section(given.size, given.precisions, given.lapack))


if __name__ == "__main__":
    sys.exit(main())
