"""Runs timed programs under each library, and judges their results.

    PROGRAM SCALE FIRST_PASS LAST_PASS KEY ...

A program runs those passes of each row. A pass's number is its seed, so every library meets the same calls. After each
pass it prints "timing", the row's key, and the fields of `Pass`.
"""

import math
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean
from typing import NamedTuple

from clublas import settings
from clublas.bench.results import OURS, Measure, Result, progress, skip
from clublas.precision import PRECISIONS

TIMEOUT = 900  # seconds for one process
WORST_ERROR = 1e-10  # relative; the largest of a right result is LU's, about 1e-12 at order 16384
AGREEMENT = 1e-8  # relative; LU's factors amplify the differences in two libraries' rounding
SINGLE_TOLERANCE = 2e-3  # for both, in single precision; LU's error grows with the order, to a few 1e-4
WARM = sys.executable, "-m", "clublas", "warm"
CACHES = "XDG_CACHE_HOME", "CUDA_CACHE_PATH", "POCL_CACHE_DIR"


class Command(NamedTuple):
    words: tuple[str, ...]
    variables: dict[str, str]
    has_caches: bool = True  # else one run stands for both warm and empty ones

    def setting(self, **variables: str) -> "Command":
        return self._replace(variables=self.variables | variables)


class Row(NamedTuple):
    name: str
    program: str  # as contestants.py knows it
    function: str
    precision: str = "d"
    order: int = 0
    calls: int = 0

    @property
    def key(self) -> str:
        return f"{self.function},{self.precision},{self.order},{self.calls}"


class Method(NamedTuple):
    measures: tuple[Measure, ...]
    passes: int
    warming: int = 0  # if not 0, a process with other seeds runs before, and a whole process has so many passes
    is_alone: bool = False  # each row has processes of its own
    takes_all_cores: bool = False  # so even its warming processes run one at a time
    beside: str = ""  # the yardstick that clublas's steps take turns with
    watches_memory: bool = False


class Pass(NamedTuple):
    seconds: float  # for a step
    error: float
    length: float  # of the result; with its direction, its fingerprint
    direction: float
    ended: float  # on the monotonic clock
    beside: float = 0  # seconds for a step of the yardstick
    resident_bytes: float = 0

    def agrees_with(self, other: "Pass", tolerance: float) -> bool:
        same_length = math.isclose(self.length, other.length, rel_tol=tolerance)
        return same_length and abs(self.direction - other.direction) <= tolerance


class Run(NamedTuple):
    passes: list[Pass]
    launched: float
    exited: float
    messages: str = ""

    def figures(self, whole_passes: int) -> dict[Measure, float]:
        """A whole process runs from launch to exit, less any passes after the first `whole_passes`."""
        first, *later = self.passes
        extra = self.passes[-1].ended - self.passes[whole_passes - 1].ended
        return {
            Measure.LATER: fmean(one.seconds for one in later or [first]),
            Measure.FIRST: first.seconds,
            Measure.WHOLE: self.exited - self.launched - extra,
            Measure.WARMED_WHOLE: self.exited - self.launched - extra,
            Measure.START: first.ended - self.launched,
        }


Contestants = Callable[[str], dict[str, Command]]  # a program's, by library
Runs = dict[tuple[Row, str], Run]  # by row and library


def run(command: Command, library: str, scale: int, numbers: range, rows: list[Row]) -> Runs:
    """The rows that finished. All share one process; if one ends it, the rest get another."""
    words = [*command.words, *map(str, (scale, numbers[0], numbers[-1])), *(row.key for row in rows)]
    variables, launched = os.environ | command.variables, time.monotonic()
    try:
        done = subprocess.run(words, env=variables, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT)
        printed, messages = done.stdout, done.stderr.decode(errors="replace")
        ending = f"exit status {done.returncode}: {' '.join(messages.split())[-300:]}" if done.returncode else ""
    except subprocess.TimeoutExpired as late:
        printed, messages, ending = late.stdout or b"", "", f"not done in {TIMEOUT} s"
    exited, lines = time.monotonic(), [line.split() for line in printed.decode(errors="replace").splitlines()]
    if settings.switch("CLUBLAS_PROFILE") and library == OURS:
        print(f"{'; '.join(row.name for row in rows)}, passes {numbers[0]} to {numbers[-1]}:", file=sys.stderr)
        print(messages, file=sys.stderr)
    runs: Runs = {}
    for index, row in enumerate(rows, 1):
        passes = [Pass(*map(float, line[2:])) for line in lines if line[:2] == ["timing", row.key]]
        if len(passes) < len(numbers) or (ending and index == len(rows)):
            skip(f"{row.name} on {library}", ending or "it printed too few passes")
            return runs | (run(command, library, scale, numbers, rows[index:]) if rows[index:] else {})
        runs[row, library] = Run(passes, launched, exited, messages)
    return runs


def judge(row: Row, passes: dict[str, list[Pass]]) -> Result:
    """Where two results pass their own checks and still differ, the fault is taken to be clublas's."""
    result, is_double = Result(row.name, row.precision), PRECISIONS[row.precision].is_double
    worst_error, agreement = (WORST_ERROR, AGREEMENT) if is_double else (SINGLE_TOLERANCE, SINGLE_TOLERANCE)
    for library, made in passes.items():
        if made:  # a pass that compared nothing has no fingerprint either, and so no direction
            errors = (math.inf if math.isnan(one.error + one.direction) else one.error for one in made)
            result.errors[library] = max(errors)
        if result.errors.get(library, math.inf) > worst_error:
            result.wrong.append(library)
    right = {library: made for library, made in passes.items() if library not in result.wrong}
    pairs = [pair for theirs in right.values() for pair in zip(right.get(OURS, ()), theirs, strict=False)]
    if not all(ours.agrees_with(theirs, agreement) for ours, theirs in pairs):
        skip(row.name, "the libraries' results differ")
        result.wrong.append(OURS)
    return result


def _usage(one: Run) -> dict[str, int]:
    """clublas counts its calls under CLUBLAS_PROFILE=1."""
    first, last = one.passes[0], one.passes[-1]
    usage = {"resident_bytes_first": int(first.resident_bytes), "resident_bytes_last": int(last.resident_bytes)}
    if counts := re.search(r"^clublas: (\d+) of (\d+) calls reached Python$", one.messages, re.MULTILINE):
        usage |= {"reached_python": int(counts[1]), "counted_calls": int(counts[2])}
    return usage


def _result(row: Row, commands: dict[str, Command], method: Method, timed: Runs, warming: Runs) -> Result:
    runs: dict[str, tuple[Run, Run]] = {}  # of the libraries that finished: the timed process, and the one before it
    passes: dict[str, list[Pass]] = {library: [] for library in (OURS, *commands)}
    for library, command in commands.items():
        earlier = warming if method.warming and command.has_caches else timed
        if (later := timed.get((row, library))) and (first := earlier.get((row, library))):
            runs[library], passes[library] = (later, first), later.passes + first.passes * (first is not later)
    result = judge(row, passes)
    for library, pair in runs.items():
        warm, empty = (one.figures(method.warming) for one in pair)
        for measure in method.measures:
            seconds = empty[measure.warm] if measure.has_empty_caches else warm[measure]
            result.times.setdefault(measure, {})[library] = seconds
    if OURS in runs:
        ours = runs[OURS][0]
        if method.beside:
            result.seconds[method.beside] = fmean(one.beside for one in ours.passes[1:] or ours.passes)
        if method.watches_memory:
            result.details |= _usage(ours)
    return result


def _joined(runs: Iterable[Runs]) -> Runs:
    return {key: one for some in runs for key, one in some.items()}


def _after_warm(results: list[Result], rows: list[Row], contestants: Contestants, scale: int, method: Method) -> None:
    """Times clublas again, on caches that only `clublas warm` has filled. The peers' figures stand."""
    with tempfile.TemporaryDirectory() as folder:
        caches, began = dict.fromkeys(CACHES, folder), time.monotonic()
        warming = subprocess.run(WARM, env=os.environ | caches, stdout=subprocess.DEVNULL)
        seconds = time.monotonic() - began
        print(f"clublas warm took {seconds:.0f} s on {len(os.sched_getaffinity(0))} cores\n", flush=True)
        for row, result in zip(rows, results, strict=True):
            command = contestants(row.program)[OURS].setting(**caches)
            one = run(command, OURS, scale, range(method.passes), [row]).get((row, OURS))
            if warming.returncode or not one or judge(row, {OURS: one.passes}).wrong:
                result.wrong.append(OURS)
                continue
            result.times.setdefault(Measure.WARMED_WHOLE, {})[OURS] = one.figures(method.warming)[Measure.WHOLE]
            result.details["warm_seconds"] = seconds


def measure(rows: list[Row], contestants: Contestants, scale: int, method: Method) -> list[Result]:
    """If empty caches are measured, each job has its own, and the process that meets them empty warms them."""
    programs = list(dict.fromkeys(row.program for row in rows))
    with ThreadPoolExecutor() as threads:
        commands = dict(zip(programs, threads.map(contestants, programs), strict=True))
    batches = [[row] for row in rows] if method.is_alone else [[r for r in rows if r.program == p] for p in programs]
    jobs = [(command, name, batch) for batch in batches for name, command in commands[batch[0].program].items()]
    cores, is_cold = len(os.sched_getaffinity(0)), any(measure.has_empty_caches for measure in method.measures)
    at_once = 1 if method.takes_all_cores else max(1, cores // (4 if is_cold else 2))
    with tempfile.TemporaryDirectory() as folder:
        if is_cold:
            caches = (dict.fromkeys(CACHES, tempfile.mkdtemp(dir=folder)) for _ in jobs)
            jobs = [(c.setting(**own), name, batch) for (c, name, batch), own in zip(jobs, caches, strict=True)]

        def perform(stage: str, numbers: range, index: int) -> Runs:
            command, library, batch = jobs[index]
            progress(index, len(jobs), f"{stage} {library}: {batch[0].name}")
            return run(command, library, scale, numbers, batch)

        warmed = [index for index, (command, _, _) in enumerate(jobs) if method.warming and command.has_caches]
        with ThreadPoolExecutor(at_once) as threads:
            numbers = range(method.passes, 2 * method.passes)
            warming = _joined(threads.map(lambda index: perform("warming", numbers, index), warmed))
        timed = _joined(perform("timing", range(method.passes), index) for index in range(len(jobs)))
    results = [_result(row, commands[row.program], method, timed, warming) for row in rows]
    if Measure.WARMED_WHOLE in method.measures:
        _after_warm(results, rows, commands.__getitem__, scale, method)
    return results
