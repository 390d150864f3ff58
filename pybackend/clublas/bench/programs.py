"""Whole programs (program.c) under clublas and under whichever peers are installed.

python -m clublas.bench.programs [NAME ...] [--size N] [--blas FILE] [--lapack FILE] [--json FILE]
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from clublas.bench import changing_calls
from clublas.bench.contestants import HOST, OURS, Programs, Timing, Timings, skip
from clublas.errors import Failure

SIZE = 8192
PAIRED_RUN, TIMEOUT = 0.8, 180  # seconds
ROUNDS = 5  # of the measures that must tell a tenth from noise


class Row(NamedTuple):
    name: str
    ours: float | None  # None if the run failed, ran out of time or gave a wrong result
    peers: dict[str, float]
    unit: str
    error: float | None  # ours, relative


def _row(name: str, timings: Timings, unit: str, value: Callable[[Timing], float]) -> Row:
    values = {who: value(timing) for who, (timing,) in timings.items()}
    return Row(name, values.pop(OURS, None), values, unit, timings[OURS][0].error if OURS in timings else None)


def _steady_rate(name: str, timings: Timings, flops: float) -> Row:
    return _row(name, timings, "GFLOP/s", lambda timing: 1e-9 * flops / timing.best)


def thunking(programs: Programs, n: int) -> Iterator[Row]:
    peers = programs.unmodified("NVBLAS", HOST)
    timings = programs.run(peers | programs.cublas_names("thunking"), "gemm", n, 3, 0)
    yield _steady_rate(f"host-array DGEMM in thunking mode, n = {n}", timings, 2 * n**3)


def unmodified(programs: Programs, n: int) -> Iterator[Row]:
    calls = 10
    timings = programs.run(programs.unmodified("NVBLAS"), "gemm", n, calls, 0)
    name = f"unmodified DGEMM program, n = {n}"
    yield _row(f"{name}, whole run of {calls} calls", timings, "s per call", lambda timing: timing.whole)
    yield _steady_rate(f"{name}, steady", timings, 2 * n**3)


def capped(programs: Programs, n: int) -> Iterator[Row]:
    """The cap is a sixth of the operands' size: 1 GiB for n = 8192."""
    ours, limit = programs.unmodified().get(OURS), 16 * n * n
    if ours:
        ours = ours.setting(CLUBLAS_OFFLOAD="always")
        contestants = {OURS: ours.setting(CLUBLAS_MEMORY_LIMIT=str(limit)), "clublas uncapped": ours}
        timings = programs.run(dict(contestants), "gemm", 2 * n, 2, 0)
        yield _steady_rate(f"DGEMM under a cap of {limit / 2**20:g} MiB, n = {2 * n}", timings, 16 * n**3)


def lapack(programs: Programs, n: int) -> Iterator[Row]:
    for routine, share in (("getrf", 2 / 3), ("potrf", 1 / 3)):
        timings = programs.run(programs.unmodified(HOST, "NVBLAS", with_lapack=True), routine, 2 * n)
        yield _steady_rate(f"reference LAPACK's D{routine.upper()}, n = {2 * n}", timings, share * (2 * n) ** 3)


def _orders(n: int) -> list[int]:
    return [n >> halvings for halvings in range(n.bit_length() - 3)]


def _in_turns(programs: Programs, job: str, n: int) -> list[Timing]:
    """Two processes can differ by a third on one BLAS, so routed and direct calls take turns within one."""
    return programs.run(programs.unmodified(), job, n, 1, PAIRED_RUN, programs.blas, repeated=True).get(OURS, [])


def _typical(name: str, runs: list[Timing], unit: str = "us per call", scale: float = 1e6) -> Row:
    """The run with the median ratio. Every routed call counts, so any start-up or compilation does too."""
    if not runs:
        return Row(name, None, {}, unit, None)
    run = sorted(runs, key=lambda run: run.mean / run.direct)[len(runs) // 2]
    return Row(name, scale * run.mean, {HOST: scale * run.direct}, unit, max(run.error for run in runs))


def small(programs: Programs, n: int) -> Iterator[Row]:
    yield _typical("a loop of 8 x 8 DGEMMs", _in_turns(programs, "gemm", 8), "ns per call", 1e9)


def sizes(programs: Programs, n: int) -> Iterator[Row]:
    for order in reversed(_orders(n)):
        yield _typical(f"DGEMM in auto, n = {order}", _in_turns(programs, "gemm", order))


def descending(programs: Programs, n: int) -> Iterator[Row]:
    """All sizes in one process. A GPU is started for the first, and so competes for the others."""
    runs = _in_turns(programs, "halving", n)
    for order in _orders(n):
        yield _typical(f"DGEMM in auto after any larger sizes, n = {order}", [r for r in runs if r.order == order])


def start_up(programs: Programs, n: int) -> Iterator[Row]:
    contestants = {}
    for name, command in programs.cublas_names("device").items():
        cache = tempfile.mkdtemp(dir=programs.folder)
        contestants[name] = command.setting(CUDA_CACHE_PATH=cache, POCL_CACHE_DIR=cache) if command else None
    for state in ("cold", "warm"):
        timings = programs.run(contestants, "gemm", 256, 1, 0)
        yield _row(f"start to first result, {state} driver cache", timings, "s", lambda timing: timing.to_first_result)


def memory(programs: Programs, n: int) -> Iterator[Row]:
    """A million calls at the default size. Their checks are exact, so a figure has no error."""
    calls = 10**6 * n // SIZE
    name = f"resident memory after {calls} calls with ever new shapes"
    try:
        warm, last = changing_calls.resident_bytes(calls)
    except Failure as failure:
        skip(name, failure)
        yield Row(name, None, {}, "MiB", None)
    else:
        yield Row(name, last / 2**20, {"after the first tenth": warm / 2**20}, "MiB", 0)


MEASURES = {
    job.__name__: job for job in (start_up, thunking, unmodified, capped, small, sizes, descending, lapack, memory)
}


def measure(
    names: Iterable[str] = MEASURES,
    size: int = SIZE,
    blas: Path | None = None,
    lapack: Path | None = None,
    timeout: float = TIMEOUT,
    rounds: int = ROUNDS,
) -> Iterator[Row]:
    """`size` is DGEMM's order; the capped product and the factorisations have twice that. `timeout` is per run."""
    with tempfile.TemporaryDirectory() as folder:
        programs = Programs(Path(folder), blas and blas.absolute(), lapack and lapack.absolute(), timeout, rounds)
        for name in names:
            yield from MEASURES[name](programs, size)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m clublas.bench.programs", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(MEASURES)} (default: all)")
    parser.add_argument("--size", type=int, default=SIZE, metavar="N", help=f"DGEMM's order (default: {SIZE})")
    parser.add_argument("--blas", type=Path, metavar="FILE", help="the host BLAS (default: OpenBLAS, else libblas)")
    parser.add_argument("--lapack", type=Path, metavar="FILE", help="reference LAPACK (default: Debian's)")
    parser.add_argument("--timeout", type=float, default=TIMEOUT, metavar="SECONDS", help=f"of a run ({TIMEOUT})")
    parser.add_argument("--rounds", type=int, default=ROUNDS, metavar="N", help=f"beside the host BLAS ({ROUNDS})")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the rows here too")
    given = parser.parse_args()
    if unknown := set(given.names) - set(MEASURES):
        parser.error(f"no measure is called {min(unknown)}; valid names: {', '.join(MEASURES)}")
    if given.rounds < 1:
        parser.error("--rounds must be at least 1")
    rows = []
    for row in measure(given.names or MEASURES, given.size, given.blas, given.lapack, given.timeout, given.rounds):
        rows.append(row)
        ours = "failed" if row.ours is None else f"{row.ours:.5g} {row.unit} (error {row.error:.1e})"
        print(
            f"{row.name}: {ours}", *(f"{peer} {value:.5g}" for peer, value in row.peers.items()), sep="; ", flush=True
        )
        if given.json:
            given.json.write_text(json.dumps([row._asdict() for row in rows], indent=1))
    return any(row.ours is None for row in rows)


if __name__ == "__main__":
    sys.exit(main())
