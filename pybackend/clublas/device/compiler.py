"""Turns recipes into kernels that can be launched."""

from collections.abc import Sequence
from contextlib import suppress

import pyopencl as cl

from clublas.core import library as core
from clublas.device import cache, process, ptx
from clublas.device.binaries import Driver
from clublas.device.recipe import Recipe as Recipe
from clublas.device.selection import is_pocl_cpu
from clublas.errors import Failure, Status


class DoesNotBuild(Failure):
    def __init__(self, template: str, device: str, error: cl.Error | ptx.NotPtx) -> None:
        lines = str(error).splitlines()
        cause = next((line for line in lines if "error" in line), lines[0])
        self.template, self.finding = template, f"kernel {template} does not build on {device} ({cause[:300]})"
        remedy = "check that the driver's cache folder has room, and run `clublas doctor`"
        super().__init__(Status.EXECUTION_FAILED, f"{self.finding}; {remedy}", code=error.code)


class Compiler:
    def __init__(self, context: cl.Context, device: cl.Device) -> None:
        self._device, self._driver = device, Driver(context, device)

    def build(self, needed: Sequence[Recipe], likely: Sequence[Recipe] = ()) -> list[cl.Kernel]:
        """All that one call lacks. `likely` has their other variants, which later calls may need."""
        return [self._build(recipe) for recipe in needed]

    def _build(self, recipe: Recipe) -> cl.Kernel:
        core.require_compiler(recipe.template)
        key = self._driver.key(recipe)
        if is_pocl_cpu(self._device):
            process.offer_linker()
        try:
            with core.compiling(), process.signal_handlers_kept():
                if binary := cache.read(key):
                    with suppress(cl.Error):
                        return self._driver.load(recipe, binary)
                binary = self._driver.compile(recipe)
                kernel = self._driver.load(recipe, binary)
        except (cl.Error, ptx.NotPtx) as error:
            raise DoesNotBuild(recipe.template, self._device.name.strip(), error) from error
        cache.write(key, binary)
        return kernel
