"""Has the driver turn a recipe into a binary, and a binary into a kernel."""

import hashlib
import os
import warnings
from pathlib import Path

import pyopencl as cl

from clublas.device import pocl, ptx
from clublas.device.recipe import Recipe, digest
from clublas.device.selection import is_pocl_cpu

OPTION_VARIABLES = "PYOPENCL_BUILD_OPTIONS", "POCL_EXTRA_BUILD_FLAGS"


def identity(device: cl.Device) -> str:
    """Equal for devices that can share binaries."""
    facts = device.platform.version, device.name, device.version, device.driver_version, device.extensions
    return repr((*facts, *map(os.environ.get, OPTION_VARIABLES)))


class Driver:
    def __init__(self, context: cl.Context, device: cl.Device) -> None:
        self._context, self._device = context, device
        self._is_pocl_cpu, self.identity = is_pocl_cpu(device), identity(device)
        self._options = ["-w"]
        if device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT:
            self._options.append("-cl-fp32-correctly-rounded-divide-sqrt")

    def key(self, recipe: Recipe) -> str:
        """Names its binary in the cache."""
        parts = self.identity, self._options, digest(Path(ptx.__file__)), recipe.fingerprint()
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:40]

    def compile(self, recipe: Recipe) -> bytes:
        program = self._built(cl.Program(self._context, recipe.source()))
        binary = program.binaries[program.devices.index(self._device)]
        return ptx.for_sm_90a(binary) if recipe.variables.get("wgmma") else binary

    def load(self, recipe: Recipe, binary: bytes) -> cl.Kernel:
        """NVIDIA's binary is PTX. Its first load assembles it, and leaves the result in the driver's own cache."""
        if self._is_pocl_cpu:
            pocl.unpack(binary, recipe.template, recipe.variables["threads"])
        return cl.Kernel(self._built(cl.Program(self._context, [self._device], [binary])), recipe.template)

    def _built(self, program: cl.Program) -> cl.Program:
        with warnings.catch_warnings(action="ignore"):
            program.build(self._options, [self._device], cache_dir=False)  # type: ignore[arg-type]
        return program
