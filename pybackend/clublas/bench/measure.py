"""Checks and times rows on several libraries, taking turns so that all meet the same conditions."""

import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

import numpy as np

from clublas.bench.engines import Bound, Engine, HostBlas, Unsupported, gemm_parameters, gemm_way
from clublas.bench.results import Result
from clublas.bench.suite import C, Data, Pool, Row
from clublas.device import tuning
from clublas.spec.table import routines

ROUNDS, ROUND_SECONDS = 3, 0.02
HEAVY = 0.005  # seconds; arithmetic that takes longer runs into a GPU's power limit, and gets its row's long rounds
SLOW = 0.25  # seconds; a call that takes longer is timed once
SPIN_DOWN = 0.15  # seconds for a host BLAS's idle threads to leave the cores to the next library
TOLERANCE = 2000  # in units of the precision's epsilon, relative to the largest value checked


def timed(call: Bound, wait: Bound, repeats: int) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    wait()
    return (time.perf_counter() - start) / repeats


class Loaded:
    """A library with one precision's operands in its memory."""

    def __init__(self, engine: Engine, data: Data) -> None:
        self.engine, self.data = engine, data
        self.handles = {pool: engine.put(array) for pool, array in data.pools.items()}
        self._pristine = engine.put(data.pools[C])
        self.wait = engine.waiter(self._pristine)
        self.reset = engine.bind(f"{data.precision.letter}copy", data.length, self._pristine, 1, self.handles[C], 1)

    def bind(self, row: Row) -> Bound:
        values = [self.handles[value] if isinstance(value, Pool) else value for value in row.arguments]
        return self.engine.bind(row.routine, *values)

    def error(self, row: Row, call: Bound) -> float:
        self.reset()
        returned, routine = call(), routines()[row.routine]

        def fetch(start: int, count: int) -> Any:
            return self.engine.get(self.handles[C], start, count, self.data.precision.dtype)

        got, want = map(np.asarray, row.check(fetch, self.engine.value(routine, returned) if routine.result else 0))
        return float(np.abs(got - want).max() / np.abs(want).max())

    def close(self) -> None:
        for handle in (*self.handles.values(), self._pristine):
            self.engine.free(handle)


@contextmanager
def loaded(engines: list[Engine], data: Data) -> Iterator[list[Loaded]]:
    libraries = [Loaded(engine, data) for engine in engines]
    try:
        yield libraries
    finally:
        for library in libraries:
            library.close()


def measure(row: Row, libraries: list[Loaded]) -> Result:
    precision = libraries[0].data.precision
    result = Result(row.name, precision.letter, {"work": row.work, "unit": row.unit, "in_suite": row.in_suite})
    portable = gemm_parameters(precision.letter, tuning.built_in("gpu")["gemm"][precision.letter])
    runs = []
    with portable if row.via == "portable" else gemm_way("native") if row.via == "native" else nullcontext():
        for library in libraries:
            name = library.engine.name
            with suppress(Unsupported):
                call = library.bind(row)
                result.errors[name] = library.error(row, call)
                if not result.errors[name] <= TOLERANCE * np.finfo(precision.dtype).eps:
                    result.wrong.append(name)
                library.wait()  # its first use is slow, and would make the rounds too short
                result.seconds[name] = once = timed(call, library.wait, 1)
                if once < SLOW:
                    length = row.long_round if once > HEAVY and row.unit == "flop" else ROUND_SECONDS
                    runs.append((library, call, max(1, round(length / once)), list[float]()))
        follows_host = isinstance(libraries[-1].engine, HostBlas)
        for _ in range(ROUNDS):
            for library, call, repeats, samples in runs:
                if follows_host:
                    time.sleep(SPIN_DOWN)
                samples.append(timed(call, library.wait, repeats))
                follows_host = isinstance(library.engine, HostBlas)
    result.seconds.update({library.engine.name: statistics.median(samples) for library, _, _, samples in runs})
    return result
