"""Searches for the best GEMM shape for large products: from the best so far, one parameter at a time."""

import time
from collections.abc import Iterator
from itertools import product
from math import ceil

import numpy as np
import pyopencl as cl

from clublas.bench.engines import Array, gemm_parameters, gemm_way, planned
from clublas.bench.measure import TOLERANCE, timed
from clublas.bench.results import progress
from clublas.core.faults import Fault
from clublas.device import selection, tuning
from clublas.device.tuning import Parameters
from clublas.errors import Failure
from clublas.launchers import blocking, gemm, modular_cost
from clublas.launchers.moduli import Moduli
from clublas.plans.plan import Plan
from clublas.precision import Precision
from clublas.streams.handle import legacy
from clublas.view import View, dense

GAIN = 1.02  # less than this is noise
# A GPU's power limit ranks shapes differently than a few calls do, so one that comes close runs for this many seconds.
CLOSE, SUSTAINED = 0.93, 1.5
COMPARED_ORDER, COMPARED_SECONDS = 4096, 0.3  # for the two ways to multiply
MODEL_HOLDS = range(80, 126)  # percent; an advantage in here says no more than that the clock swings


def neighbours(letter: str, shape: Parameters) -> Iterator[Parameters]:
    kernel = shape["kernel"]
    pairs = [names for names in (("bm", "wm"), ("bn", "wn"), ("bm", "tm"), ("bn", "tn")) if names[1] in shape]
    for names, larger in product([*((name,) for name in tuning.SHAPES[kernel]), *pairs], (True, False)):
        step = {
            n: shape[n] + (1 if larger else -1) if n == "stages" else shape[n] * 2 if larger else shape[n] // 2
            for n in names
        }
        if tuning.is_sound(letter, shape | step):
            yield shape | step


def _on_device(plan: Plan, precision: Precision, rows: int, cols: int) -> tuple[Array, View]:
    parts = np.random.default_rng(rows + cols).uniform(-1, 1, (2, cols, rows))
    values = (parts[0] + 1j * parts[1] if precision.is_complex else parts[0]).astype(precision.dtype)
    return values.T, dense(plan, precision, plan.device.memory.holding(values), rows, cols)


def is_correct(precision: Precision) -> bool:
    """Whole results against NumPy, for each pair of layouts, aligned and not, across tile edges."""
    for (m, n, k), flip_a, flip_b in product(((276, 268, 300), (277, 269, 301)), (False, True), (False, True)):
        plan = Plan(legacy)
        (a, a_view), (b, b_view) = (
            _on_device(plan, precision, *(shape[::-1] if flip else shape))
            for shape, flip in (((m, k), flip_a), ((k, n), flip_b))
        )
        c, c_view = _on_device(plan, precision, m, n)
        want = (a.T if flip_a else a).astype(complex) @ (b.T if flip_b else b) + c / 2
        gemm.product(1, a_view.T if flip_a else a_view, b_view.T if flip_b else b_view, 0.5, c_view)
        plan.run()
        cl.enqueue_copy(plan.stream.queue, c.T, c_view.data)
        if not np.abs(c - want).max() <= TOLERANCE * np.finfo(precision.dtype).eps:
            return False
    return True


def is_correct_at_any_depth(precision: Precision, entry: Parameters) -> bool:
    """Deep products may have a kernel of their own."""
    for variant in [entry, entry | {"deep": 0}] if "deep" in entry else [entry]:
        with gemm_parameters(precision.letter, variant):
            if not is_correct(precision):
                return False
    return True


def search(precision: Precision, n: int, seconds: float) -> tuple[Parameters, float, float]:
    """The best shape found, its flops per second, and those of the shape that the search began from."""
    stream, letter, start = legacy.stream, precision.letter, time.monotonic()
    entry = stream.device.tuning["gemm"][letter]
    first = entry.get("tiles", [entry])[0]
    best = {"kernel": entry["kernel"]} | {name: first[name] for name in tuning.SHAPES[entry["kernel"]]}
    a, c = (_on_device(Plan(legacy), precision, n, n)[1] for _ in "ac")
    flops = (8.0 if precision.is_complex else 2.0) * n**3

    def product_in(plan: Plan) -> None:
        gemm.product(1, a._replace(plan=plan), a._replace(plan=plan), 0, c._replace(plan=plan))

    is_gpu = not selection.is_cpu(stream.device.opencl)

    def rate(shape: Parameters, to_beat: float | None) -> float:
        """0 for a shape that does not build, loses, or computes wrongly."""
        alone = tuning.with_shape(entry, shape)
        alone |= {"tiles": alone["tiles"][:1]} if "tiles" in alone else {}
        with gemm_parameters(letter, alone):
            try:
                multiply = planned(product_in)
                once = min(timed(multiply, stream.finish, 1) for _ in range(5))
                if is_gpu and flops / once > CLOSE * (to_beat or 0):
                    once = timed(multiply, stream.finish, ceil(SUSTAINED / once))
                if to_beat is None or (flops / once > to_beat and is_correct_at_any_depth(precision, alone)):
                    return flops / once
                return 0
            except (Failure, Fault, cl.Error):
                return 0

    initial = best_rate = rate(best, None)
    tried = [best]
    while time.monotonic() - start < seconds:
        shape = next((shape for shape in neighbours(letter, best) if shape not in tried), None)
        if shape is None:
            break
        progress(
            time.monotonic() - start, seconds, f"{letter}gemm, shape {len(tried)}: best {best_rate / 1e9:.0f} GFLOP/s"
        )
        tried.append(shape)
        if found := rate(shape, best_rate * GAIN):
            best, best_rate = shape, found
    return best, best_rate, initial


def compare_ways(precision: Precision, n: int = COMPARED_ORDER) -> tuple[float, int]:
    """How many times as fast as the native product the modular one is, and the `advantage` that makes `auto` agree."""
    stream, seconds = legacy.stream, {}
    a, c = (_on_device(Plan(legacy), precision, n, n)[1] for _ in "ac")

    def product_in(plan: Plan) -> None:
        gemm.product(1, a._replace(plan=plan), a._replace(plan=plan), 0, c._replace(plan=plan))

    for way in "native", "modular":
        with gemm_way(way):
            multiply = planned(product_in)
            once = min(timed(multiply, stream.finish, 1) for _ in range(2))
            seconds[way] = timed(multiply, stream.finish, ceil(COMPARED_SECONDS / once))
    gain, device, shape = seconds["native"] / seconds["modular"], stream.device, blocking.Shape(n, n, n)
    expected = modular_cost.modular_time(device, precision, shape, blocking.cut(shape, Moduli(precision).planes))
    expected_gain = modular_cost.native_time(device, precision, shape) / expected
    present = device.tuning["modular"][precision.letter]["advantage"]
    advantage = min(max(1, round(present * gain / expected_gain)), tuning.MOST_ADVANTAGE)
    return gain, 100 if advantage in MODEL_HOLDS else advantage
