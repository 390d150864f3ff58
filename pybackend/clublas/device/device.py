"""A device in one context: its facts, its memory, and its kernels, each variant compiled at first use."""

import os
from contextlib import suppress
from ctypes import c_int64
from functools import cache
from typing import Any

import numpy as np
import pyopencl as cl

from clublas import settings
from clublas.core import library as core
from clublas.device import process, tuning
from clublas.device.compiler import Compiler, DoesNotBuild, Recipe
from clublas.device.kernels import Choice, Kernel, Kernels
from clublas.device.selection import has_fp64, is_old_llvmpipe, is_pocl_cpu
from clublas.memory.addresses import Addresses
from clublas.memory.memory import Memory
from clublas.memory.planes import Planes
from clublas.precision import Precision

POCL_LARGE_GRID = 65535  # work-items; PoCL compiles a kernel once for smaller grids, and once for the rest
OLD_LLVMPIPE_LOOP = 4096  # elements that one work-item may walk; right at this order in tbsv, gemv and gemm


def _say(line: str) -> None:
    with suppress(OSError):
        os.write(2, f"clublas: {line}\n".encode(errors="replace"))


class Device:
    def __init__(
        self, context: cl.Context, device: cl.Device, limit: int | None, parameters: tuning.Tuning | None = None
    ) -> None:
        self.context, self.opencl = context, device
        self.number = 0  # among its peers, as CUDA counts
        self.name = device.name.strip()
        self.units = device.max_compute_units
        self.has_fp64 = has_fp64(device)
        self.is_pocl_cpu = is_pocl_cpu(device)
        self.kernels = Kernels(Compiler(context, device))
        self.large_grid = POCL_LARGE_GRID if self.is_pocl_cpu else 1 << 62
        self.vector_bytes = min(64, max(16, 4 * device.native_vector_width_float))
        self.argument_bytes = 4096 if self.is_pocl_cpu else device.max_parameter_size  # PoCL understates it
        self.tuning = parameters or tuning.for_device(device)
        self.checks = settings.switch("CLUBLAS_CHECK")
        self.memory, self.addresses = Memory(context, device, limit), Addresses()
        self.planes, self.gemm_way = Planes(self.memory, context, device), settings.gemm_way()
        self.is_profiled = settings.switch("CLUBLAS_PROFILE")
        self.say_once = cache(_say)
        # PoCL computes on host memory in place, even where two buffers overlap; OpenCL does not promise that.
        self.shares_memory = self.is_pocl_cpu and limit is None
        self.uses_ptx = tuning.is_sm_90(device)
        self._has_copiers = False
        # Whether the program has a stream or an event, and so could tell that a wait was left out.
        self.is_watched = c_int64()
        self.complaint = np.empty(0, np.uint8)  # see struct shared
        self.longest_loop = OLD_LLVMPIPE_LOOP if is_old_llvmpipe(device) else None
        if is_old_llvmpipe(device):
            for limits in self.tuning["map_list"].values():
                limits["longest"] = limits["side"] = 0

    @property
    def transfer(self) -> tuning.Parameters:
        return self.tuning["transfer"]["s"]

    @property
    def has_cpu_kernels(self) -> bool:
        """Whether a work-group is one work-item, which computes in vector registers."""
        return bool(self.tuning["map"]["s"]["threads"] == 1)

    @property
    def maps_host(self) -> bool:
        """Whether kernels reach pinned memory by its host address."""
        return (self.is_pocl_cpu or self.uses_ptx) and self.transfer["mapped"]

    @property
    def keeps_addresses(self) -> bool:
        """Whether a buffer that has been used stays where it is, so that a kernel can reach it unnamed."""
        return self.maps_host

    @property
    def overlaps_kernels(self) -> bool:
        """Whether a factorisation gains by running its panels beside its updates."""
        return bool(self.transfer["overlaps"])

    @property
    def polls(self) -> bool:
        return self.maps_host and self.transfer["polls"]

    def start_copiers(self) -> None:
        """Threads for the core's larger copies between host arrays."""
        if not self._has_copiers:
            with process.starting_threads():
                core.service("start_copiers")(min(self.transfer["threads"], len(process.job_cpus())))
            self._has_copiers = True

    def fall_back(self, failure: DoesNotBuild) -> bool:
        """Gives up the kind of kernels that has failed, for good. Returns whether a call is worth planning again."""
        if failure.template.startswith("modular_") and self.gemm_way != "native":
            _say(f"{failure.finding}; going on with the native kernel, which is slower on large products")
            self.gemm_way = "native"
            return True
        if not self.uses_ptx:
            return False
        _say(f"{failure.finding}; going on with the portable kernels, which are slower")
        self.uses_ptx, self.tuning = False, tuning.built_in("gpu")
        return True

    def kernel(self, template: str, precision: Precision, section: str, **variant: Any) -> Kernel:
        """`template` with the parameters of a tuning section, and `variant` on top. A value may be a Choice."""
        variables: dict[str, Any] = {"ptx": self.uses_ptx, "prefetch": self.is_pocl_cpu, "mapped": self.polls}
        if self.has_cpu_kernels:
            variables["vector_bytes"] = self.vector_bytes
        parameters = self.tuning[section][precision.letter]
        variables |= {name: value for name, value in parameters.items() if not isinstance(value, list)}
        options, member = {}, 0
        for name, value in variant.items():
            if type(value) is Choice:
                options[name], member = value.options, member * len(value.options) + value.chosen
            else:
                variables[name] = value
        return Kernel(self.kernels.family(Recipe(template, precision, variables), options), member)

    def with_places(self, kernel: Kernel, places: tuple[int, ...]) -> Kernel:
        """The variant that loads scalars from buffers. `places` has how many reals each loads: 0 for a value."""
        common = kernel.family.common
        placed = common._replace(variables=common.variables | {"places": places})
        return kernel._replace(family=self.kernels.family(placed, kernel.family.options))
