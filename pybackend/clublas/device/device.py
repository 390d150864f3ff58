"""A device in one context: its facts, its memory, and its kernels, each variant compiled at first use."""

import os
from collections.abc import Sequence
from contextlib import suppress
from ctypes import c_int64
from functools import cache
from typing import Any

import numpy as np
import pyopencl as cl

from clublas import settings
from clublas.core import library as core
from clublas.device import probe, process, self_check, tuning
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
        tuning.fit_tiles(self.tuning, device)
        self.checks = settings.switch("CLUBLAS_CHECK")
        self.memory, self.addresses = Memory(context, device, limit), Addresses()
        self.planes, self.gemm_way = Planes(self.memory, context, device), settings.gemm_way()
        self.is_profiled = settings.switch("CLUBLAS_PROFILE")
        self.say_once = cache(_say)
        # PoCL computes on host memory in place, even where two buffers overlap; OpenCL does not promise that.
        self.shares_memory = self.is_pocl_cpu and limit is None
        # The generation whose instructions kernels may use. With 0 they are plain OpenCL C, or stand-ins.
        self.ptx: int = self._abilities["ptx"] if tuning.compute_capability(device) else 0
        self._has_copiers = False
        # Whether the program has a stream or an event, and so could tell that a wait was left out.
        self.is_watched = c_int64()
        self.complaint = np.empty(0, np.int64)  # see struct shared
        self.complaint_buffer: cl.Buffer | None = None  # its first word, for kernels that cannot reach the host
        self.longest_loop = OLD_LLVMPIPE_LOOP if is_old_llvmpipe(device) else None
        if is_old_llvmpipe(device):
            for limits in self.tuning["map_list"].values():
                limits["longest"] = limits["side"] = 0
            for gemm in self.tuning["gemm"].values():
                gemm["keeps_loops"] = True
        self.self_check: self_check.SelfCheck | None = None
        if not self.is_proven:
            self._probe(is_own_tuning=not parameters)

    def _probe(self, is_own_tuning: bool) -> None:
        try:
            probe.apply(probe.findings(self.opencl, self.ptx), self.opencl, self.tuning)
        except (DoesNotBuild, cl.Error) as error:
            self._go_portable(error.finding if isinstance(error, DoesNotBuild) else f"{self.name} fails ({error})")
        if self.ptx and is_own_tuning:
            self.self_check = self_check.SelfCheck(self.opencl, tuning.kind_of(self.opencl))

    @property
    def _abilities(self) -> tuning.Parameters:
        return self.tuning["device"]["s"]

    @property
    def transfer(self) -> tuning.Parameters:
        return self.tuning["transfer"]["s"]

    @property
    def has_cpu_kernels(self) -> bool:
        """Whether a work-group is one work-item, which computes in vector registers."""
        return bool(self.tuning["map"]["s"]["threads"] == 1)

    @property
    def has_fp64_mma(self) -> bool:
        """Fast tensor cores for doubles. They serve every precision."""
        return bool(self.tuning["gemm"]["d"]["kernel"] == "gemm_tensor")

    @property
    def byte_mma(self) -> str:
        """The instruction that multiplies matrices of bytes: "wgmma", "mma", or "" if there is none."""
        return str(self._abilities["byte_mma"]) if self.ptx else ""

    @property
    def has_warps(self) -> bool:
        """Whether 32 work-items can exchange registers."""
        return bool(self.ptx)

    @property
    def local_bytes(self) -> int:
        """Of a work-group. NVIDIA's driver allows more than it reports."""
        return int(self._abilities["local_bytes"])

    @property
    def is_proven(self) -> bool:
        """Whether its kind's own kernels have been tested on such a device."""
        return not self.ptx or bool(self._abilities["is_proven"])

    @property
    def groups_run_together(self) -> bool:
        """Whether work-groups may wait for each other."""
        return bool(self._abilities["groups_run_together"])

    @property
    def maps_host(self) -> bool:
        """Whether kernels reach pinned memory by its host address."""
        return (self.is_pocl_cpu or self.ptx > 0) and self.transfer["mapped"]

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
            for abilities in self.tuning["device"].values():
                abilities["byte_mma"] = ""
            return True
        check, capability = self.self_check, self_check.CAPABILITIES.get(failure.template, "")
        if check and capability in self_check.SECTIONS and getattr(self, capability):
            _say(f"{failure.finding}; going on with portable kernels in place of it and its like, which are slower")
            self.self_check = check._replace(dropped=(*check.dropped, capability))
            self.tuning = self_check.without(capability, self.tuning)
        elif self.ptx:
            self._go_portable(failure.finding)
        else:
            return False
        return True

    def _go_portable(self, finding: str) -> None:
        _say(f"{finding}; going on with the portable kernels, which are slower")
        self.ptx, self.tuning, self.self_check = 0, tuning.built_in("gpu"), None

    def prove(self, template: str, precision: Precision) -> None:
        """Raises DoesNotBuild for a kernel that is not to be trusted on this device."""
        capability = self_check.CAPABILITIES.get(template)
        if self.self_check and capability and getattr(self, capability):
            self.self_check.require(template, precision, self.kernels.compiler)

    def prove_or_drop(self, template: str, precision: Precision) -> None:
        """Ahead of any call, so that no program need make the trial."""
        try:
            self.prove(template, precision)
        except DoesNotBuild as failure:
            self.fall_back(failure)

    def build(self, addresses: Sequence[int]) -> None:
        """The kernels that a plan lacks."""
        for family in dict.fromkeys(self.kernels.at(address).family for address in addresses):
            self.prove(family.common.template, family.common.precision)
        self.kernels.build(addresses)

    def kernel(self, template: str, precision: Precision, section: str, **variant: Any) -> Kernel:
        """`template` with the parameters of a tuning section, and `variant` on top. A value may be a Choice."""
        variables: dict[str, Any] = {"ptx": self.ptx, "prefetch": self.is_pocl_cpu, "mapped": self.polls}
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
