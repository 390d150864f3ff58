"""Turns templates into kernels that can be launched."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import pyopencl as cl

from clublas.core import library as core
from clublas.device import process, ptx
from clublas.device.selection import is_pocl_cpu
from clublas.errors import Failure, Status
from clublas.precision import Precision
from clublas.resources import folder, render


class Recipe(NamedTuple):
    """All that a kernel's source depends on, beside the templates."""

    template: str
    precision: Precision
    variables: dict[str, Any]

    def source(self) -> str:
        (path,) = folder("kernels").glob(f"*/{self.template}.fypp")
        return render("kernels", f"{path.parent.name}/{path.name}", precision=self.precision, **self.variables)


class DoesNotBuild(Failure):
    def __init__(self, template: str, device: str, error: cl.Error | ptx.NotPtx) -> None:
        lines = str(error).splitlines()
        cause = next((line for line in lines if "error" in line), lines[0])
        self.template, self.finding = template, f"kernel {template} does not build on {device} ({cause[:300]})"
        remedy = "check that the driver's cache folder has room, and run `clublas doctor`"
        super().__init__(Status.EXECUTION_FAILED, f"{self.finding}; {remedy}", code=error.code)


class Compiler:
    def __init__(self, context: cl.Context, device: cl.Device) -> None:
        self._context, self._device = context, device

    def build(self, needed: Sequence[Recipe], likely: Sequence[Recipe] = ()) -> list[cl.Kernel]:
        """All that one call lacks. `likely` has their other variants, which later calls may need."""
        return [self._build(recipe) for recipe in needed]

    def _build(self, recipe: Recipe) -> cl.Kernel:
        core.require_compiler(recipe.template)
        context, device, options = self._context, self._device, ["-w"]
        if device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT:
            options.append("-cl-fp32-correctly-rounded-divide-sqrt")
        if is_pocl_cpu(device):
            process.offer_linker()
        source = recipe.source()
        try:
            with core.compiling(), process.signal_handlers_kept(), warnings.catch_warnings(action="ignore"):
                program = cl.Program(context, source).build(options, [device], cache_dir=False)  # type: ignore[arg-type]
                if recipe.variables.get("wgmma"):
                    program = ptx.rebuilt_for_sm_90a(program, context, device, options)
                return cl.Kernel(program, recipe.template)
        except (cl.Error, ptx.NotPtx) as error:
            raise DoesNotBuild(recipe.template, device.name.strip(), error) from error
