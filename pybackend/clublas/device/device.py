"""A device in one context: its facts, its memory, and its kernels, each variant compiled at first use."""

import os
from contextlib import suppress
from functools import cache
from typing import Any

import pyopencl as cl

from clublas import settings
from clublas.core.commands import Kernel
from clublas.device import tuning
from clublas.device.compiler import Compiler, DoesNotBuild, Recipe
from clublas.device.selection import has_fp64, is_old_llvmpipe, is_pocl_cpu
from clublas.memory.addresses import Addresses
from clublas.memory.memory import Memory
from clublas.memory.planes import Planes
from clublas.precision import Precision

POCL_LARGE_GRID = 65535  # work-items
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
        self.compiler = Compiler(context, device)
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
        self._kernels: dict[Any, Kernel] = {}
        self._retired: list[Kernel] = []  # plans in the core may still launch these
        self.longest_loop = OLD_LLVMPIPE_LOOP if is_old_llvmpipe(device) else None
        if is_old_llvmpipe(device):
            for limits in self.tuning["map_list"].values():
                limits["longest"] = 0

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
    def polls(self) -> bool:
        return self.maps_host and self.transfer["polls"]

    def fall_back(self, failure: DoesNotBuild) -> bool:
        """Gives up sm_90's kernels for good. Returns whether there were any, so that a call is worth planning again."""
        if not self.uses_ptx:
            return False
        _say(f"{failure.finding}; going on with the portable kernels, which are slower")
        self._retired += self._kernels.values()
        self.uses_ptx, self.tuning, self._kernels = False, tuning.built_in("gpu"), {}
        return True

    def grid_class(self, work_items: int) -> bool:
        """PoCL finishes compiling a kernel at its first launch, once for small grids and once for large ones."""
        return self.is_pocl_cpu and work_items >= POCL_LARGE_GRID

    def kernel(self, template: str, precision: Precision, section: str, **variant: Any) -> Kernel:
        """`template` with the parameters of a tuning section, and `variant` on top."""
        key = (template, precision, *variant.values())
        if key not in self._kernels:
            self._kernels[key] = self._build(template, precision, self.tuning[section][precision.letter] | variant)
        return self._kernels[key]

    def with_places(self, kernel: Kernel, places: tuple[int, ...]) -> Kernel:
        """The variant that loads scalars from buffers. `places` has how many reals each loads: 0 for a value."""
        if (kernel, places) not in self._kernels:
            precision, variables = kernel.recipe
            self._kernels[kernel, places] = self._build(kernel.name, precision, variables | {"places": places})
        return self._kernels[kernel, places]

    def recipe(self, template: str, precision: Precision, variables: dict[str, Any]) -> Recipe:
        facts: dict[str, Any] = {"ptx": self.uses_ptx, "prefetch": self.is_pocl_cpu, "mapped": self.polls}
        if self.has_cpu_kernels:
            facts["vector_bytes"] = self.vector_bytes
        return Recipe(template, precision, facts | variables)

    def _build(self, template: str, precision: Precision, variables: dict[str, Any]) -> Kernel:
        (handle,) = self.compiler.build([self.recipe(template, precision, variables)])
        return Kernel(handle, template, variables["threads"], (precision, variables))
