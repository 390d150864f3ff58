"""Builds and runs changing_calls.c: what small calls cost in time and in memory when no two are alike."""

import statistics
import subprocess
import tempfile
from pathlib import Path

import pyopencl as cl

from clublas.build import libraries, toolchain
from clublas.build.variants import Variant
from clublas.errors import Failure, Status

BARE = "bare"


def _lines(*job: object) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(__file__).with_suffix(".c"), Path(folder, "changing_calls")
        toolchain.compile_c("-O2", source, *libraries.flags(Variant()), "-ldl", "-o", program)
        done = subprocess.run([program, *map(str, job)], capture_output=True, text=True, errors="replace")
    if done.returncode:
        cause = (done.stderr.splitlines() or [f"exit status {done.returncode}"])[-1].removeprefix("clublas: ")
        raise Failure(Status.INTERNAL_ERROR, f"the small calls failed ({cause}); please report it")
    return done.stdout.splitlines()


def seconds(device: cl.Device) -> dict[str, float]:
    """Per call of each routine and per bare launch: the median of rounds that take turns."""
    indices = cl.get_platforms().index(device.platform), device.platform.get_devices().index(device)
    turns: dict[str, list[float]] = {}
    for name, time in map(str.split, _lines("time", cl._cl.__file__, *indices)):
        turns.setdefault(name, []).append(float(time))
    return {name: statistics.median(times) for name, times in turns.items()}


def resident_bytes(calls: int) -> tuple[int, int]:
    """After a tenth of the calls, and after all."""
    warm, last = map(int, _lines("memory", calls))
    return warm, last
