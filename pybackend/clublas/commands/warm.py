"""`clublas warm`."""

import sys
import time
from argparse import Namespace
from typing import TYPE_CHECKING

from clublas.api.start import load
from clublas.bench.results import progress
from clublas.errors import SetupError
from clublas.precision import PRECISIONS

if TYPE_CHECKING:  # pyopencl is to come through `load`
    from clublas.device.device import Device
    from clublas.device.recipe import Recipe
    from clublas.device.workers import Workers

LINES_IN_A_LOG = 10


def _show(done: int, total: int) -> None:
    if sys.stderr.isatty() or done * LINES_IN_A_LOG % total < LINES_IN_A_LOG:
        progress(done, total, f"{done} of {total} kernels")


def _compile(device: "Device", workers: "Workers", needed: dict[str, "Recipe"], others: dict[str, "Recipe"]) -> int:
    """Returns how many are cached. Of the `others`, some may be variants that no call takes, and that do not build."""
    from clublas.device import cache

    compiler, every = device.kernels.compiler, needed | others
    for done, _ in enumerate(workers.build(every, (), lambda seconds: None), 1):
        _show(done, len(every))
    for key in needed:
        if not cache.has(key):
            compiler.build([needed[key]])  # which compiles it here, or says why it does not build
        if not cache.has(key):
            raise SetupError(
                f"{cache.usual_folder()} does not keep the kernels; set XDG_CACHE_HOME to a folder with room"
            )
    return sum(map(cache.has, every))


def main(arguments: Namespace) -> int:
    load()
    from clublas.commands import survey
    from clublas.device import cache, folders, workers
    from clublas.streams.handle import legacy

    began, device = time.monotonic(), legacy.stream.device
    if device.is_pocl_cpu:
        folders.require_linker()
    letters = [letter for letter in arguments.precisions if device.has_fp64 or not PRECISIONS[letter].is_double]
    if not letters:
        raise SetupError(f"{device.name} has no double precision; give --precisions s or c")
    key, pool = device.kernels.compiler.key, workers.Workers(workers.setup_for(device.opencl, is_alone=True))
    calls, routines = survey.Survey(legacy.stream), survey.warmable(letters)
    needed = calls.of_runtime()
    for routine in routines:
        if news := calls.of_routine(routine):
            pool.start(news)
            needed += news
    others = {key(recipe): recipe for recipe in calls.other_variants()}
    compiled = _compile(device, pool, {key(recipe): recipe for recipe in needed}, others)
    for recipe in needed:
        device.prove_or_drop(recipe.template, recipe.precision)
    for routine in routines:
        cache.note_compiled(routine.name)
    seconds = time.monotonic() - began
    print(f"{' ' * 78}\r" if sys.stderr.isatty() else "", end="", file=sys.stderr, flush=True)
    print(f"{compiled} kernels for {device.name} are ready in {cache.folder_of(key(needed[0]))}, after {seconds:.0f} s")
    return 0
