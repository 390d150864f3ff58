"""Finds out, once, what an NVIDIA card that we have never run can do (kernels/common/probe.fypp).

The rates decide which products are modular, and so a result's bits. They are therefore counted in the card's own
clocks, which neither load nor heat changes, and rounded to the powers of two that hardware has.
"""

import json
from contextlib import suppress
from math import log2
from typing import NamedTuple

import numpy as np
import pyopencl as cl

from clublas.core import library as core
from clublas.device import binaries, cache, process
from clublas.device.compiler import DoesNotBuild
from clublas.device.recipe import Recipe
from clublas.device.tuning import Tuning
from clublas.memory.pinned import pinned_bytes
from clublas.precision import PRECISIONS
from clublas.view import KERNEL_FIELDS

THREADS, ROUNDS, CHAINS = 256, 256, 8
MULTIPLY_ADDS = 1, 1, 16 * 8 * 8 // 32, 16 * 8 * 32 // 32  # of each instruction, for one work-item
K_TILE_MULTIPLY_ADDS = 256 * 128 * 128  # see `k_tile` in tuning.toml
NATIVE_SHARE, BYTES_SHARE = 0.85, 0.9  # of a unit's peak that a product reaches


class Findings(NamedTuple):
    """The rates are multiply-adds of one unit in one clock."""

    fp32: float
    fp64: float
    fp64_mma: float
    byte_mma: float
    maps_host: bool


def rate(clocks: int, multiply_adds: int) -> float:
    return 2.0 ** round(log2(THREADS * ROUNDS * CHAINS * multiply_adds / clocks))


def recipe_for(ptx: int) -> Recipe:
    return Recipe("probe", PRECISIONS["s"], {"ptx": ptx, "threads": THREADS, "rounds": ROUNDS, "chains": CHAINS})


def _measure(device: cl.Device, recipe: Recipe) -> Findings:
    """In a context of its own, since an address that the card cannot reach ends one."""
    context = cl.Context([device])
    driver, queue = binaries.Driver(context, device), cl.CommandQueue(context)
    outcome, kernel = driver.build(binaries.key(driver.identity, recipe), recipe)
    if not kernel:
        raise DoesNotBuild(recipe.template, device.name.strip(), outcome.cause, outcome.code)
    clocks, flag = np.zeros(len(MULTIPLY_ADDS), np.int64), pinned_bytes(queue, 8)
    buffer, flag[:], maps_host = cl.Buffer(context, cl.mem_flags.READ_WRITE, clocks.nbytes), 0, False

    def launch(address: int) -> None:
        kernel.set_arg(0, buffer)
        kernel.set_arg(1, np.array([0] * KERNEL_FIELDS + [address], np.int64).tobytes())
        cl.enqueue_nd_range_kernel(queue, kernel, (THREADS,), (THREADS,)).wait()

    launch(0)
    cl.enqueue_copy(queue, clocks, buffer)
    with suppress(cl.Error):
        launch(flag.ctypes.data)
        maps_host = bool(flag.any())
    return Findings._make([*map(rate, clocks.tolist(), MULTIPLY_ADDS), maps_host])


def findings(device: cl.Device, ptx: int) -> Findings:
    recipe = recipe_for(ptx)
    key = binaries.key(f"findings on {binaries.identity(device)}", recipe)
    if kept := cache.read(key):
        return Findings._make(json.loads(kept))
    core.require_compiler(recipe.template)
    with core.compiling(), process.starting_driver():
        found = _measure(device, recipe)
    cache.write(key, json.dumps(found).encode())
    return found


def apply(found: Findings, device: cl.Device, tuning: Tuning) -> None:
    units, gigahertz = device.max_compute_units, device.max_clock_frequency / 1000
    for letter, rates in tuning["modular"].items():
        native = found.fp64 if PRECISIONS[letter].is_double else found.fp32
        if tuning["gemm"][letter]["kernel"] == "gemm_tensor":
            native = found.fp64_mma
        rates["native_flops"] = max(1, round(2 * native * NATIVE_SHARE * units * gigahertz))
        rates["k_tile"] = round(K_TILE_MULTIPLY_ADDS / (found.byte_mma * BYTES_SHARE * gigahertz))
        rates["split_bytes"] = rates["combine_bytes"] = max(1, round(rates["bytes_per_clock"] * units * gigahertz))
        tuning["transfer"][letter]["mapped"] &= found.maps_host
