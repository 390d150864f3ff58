"""Compiles kernel templates for one device in one context, each variant at its first use."""

import struct
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyopencl as cl

from clublas.errors import Failure, Status
from clublas.precision import Precision
from clublas.resources import folder, render
from clublas.runtime import process, tuning
from clublas.runtime.selection import has_fp64, is_cpu
from clublas.view import KERNEL_FIELDS

PLANS_KEPT = 4096


@dataclass(slots=True)
class Kernel:
    handle: cl.Kernel
    threads: int
    precision: Precision
    layout: struct.Struct | None = None  # of its Arguments; known from its first launch
    has_run: bool = False
    packed: bytes | None = None  # the very Arguments object of the launch that it is set up for

    def declare(self, views: int, integers: int, scalars: int) -> struct.Struct:
        real = "d" if self.precision.is_double else "f4x"
        self.layout = struct.Struct(f"{views * KERNEL_FIELDS + integers}q{2 * scalars * real}")
        self.handle.set_scalar_arg_dtypes([None] * views + [np.dtype((np.void, self.layout.size))])
        return self.layout


class Programs:
    def __init__(self, context: cl.Context, device: cl.Device, parameters: tuning.Tuning | None = None) -> None:
        self.context, self.device = context, device
        self.name = device.name.strip()
        self.units = device.max_compute_units
        self.has_fp64 = has_fp64(device)
        self.is_pocl_cpu = is_cpu(device) and "Portable Computing Language" in device.platform.name
        self.vector_bytes = min(64, max(16, 4 * device.native_vector_width_float))
        self.tuning = parameters or tuning.for_device(device)
        self.plans: dict[Any, Any] = {}
        self._kernels: dict[Any, Kernel] = {}

    def remember(self, key: Any, plan: Any) -> Any:
        """Keeps a launcher's plan for a shape."""
        if len(self.plans) >= PLANS_KEPT:
            self.plans.clear()
        self.plans[key] = plan
        return plan

    def kernel(self, template: str, precision: Precision, section: str, **variant: Any) -> Kernel:
        """`template` with the parameters of a tuning section, and `variant` on top."""
        key = (template, precision, *variant.values())
        if key not in self._kernels:
            self._kernels[key] = self._build(template, precision, self.tuning[section][precision.letter] | variant)
        return self._kernels[key]

    def source(self, template: str, precision: Precision, variables: dict[str, Any]) -> str:
        facts: dict[str, Any] = {"ptx": tuning.is_sm_90(self.device), "prefetch": self.is_pocl_cpu}
        if self.tuning["map"]["s"]["threads"] == 1:
            facts["vector_bytes"] = self.vector_bytes
        (path,) = folder("kernels").glob(f"*/{template}.fypp")
        return render("kernels", f"{path.parent.name}/{path.name}", precision=precision, **facts | variables)

    def _build(self, template: str, precision: Precision, variables: dict[str, Any]) -> Kernel:
        options = ["-w"]
        if self.device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT:
            options.append("-cl-fp32-correctly-rounded-divide-sqrt")
        if self.is_pocl_cpu:
            process.offer_linker()
        source = self.source(template, precision, variables)
        try:
            with process.signal_handlers_kept(), warnings.catch_warnings(action="ignore"):
                program = cl.Program(self.context, source).build(options, [self.device], cache_dir=False)  # type: ignore[arg-type]
                return Kernel(cl.Kernel(program, template), variables["threads"], precision)
        except cl.Error as error:
            lines = str(error).splitlines()
            cause = next((line for line in lines if "error" in line), lines[0])
            raise Failure(
                Status.EXECUTION_FAILED,
                f"kernel {template} does not build on {self.name} ({cause[:300]}); "
                "check that the driver's cache folder has room, and run `clublas doctor`",
                code=error.code,
            ) from error
