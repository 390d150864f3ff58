"""Has the driver turn a recipe into a binary, and a binary into a kernel."""

import hashlib
import os
import time
import warnings
from contextlib import suppress
from pathlib import Path

import pyopencl as cl

from clublas.device import cache, pocl, ptx
from clublas.device.jobs import Outcome
from clublas.device.recipe import Recipe, digest
from clublas.device.selection import is_pocl_cpu

OPTION_VARIABLES = "PYOPENCL_BUILD_OPTIONS", "POCL_EXTRA_BUILD_FLAGS"


def _options(device: cl.Device) -> list[str]:
    if device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT:
        return ["-w", "-cl-fp32-correctly-rounded-divide-sqrt"]
    return ["-w"]


def identity(device: cl.Device) -> str:
    """Equal for devices that can share binaries."""
    facts = device.platform.version, device.name, device.version, device.driver_version, device.extensions
    return repr((*facts, _options(device), *map(os.environ.get, OPTION_VARIABLES)))


def ordinal(device: cl.Device) -> int:
    """Tells such devices apart. A caller's sub-device counts as the first."""
    return next((index for index, other in enumerate(device.platform.get_devices()) if other == device), 0)


def key(identity: str, recipe: Recipe) -> str:
    """Names a binary in the cache."""
    parts = identity, digest(Path(ptx.__file__)), recipe.fingerprint()
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:40]


class Driver:
    """`scratch` is PoCL's cache folder, if no other process uses it."""

    def __init__(self, context: cl.Context, device: cl.Device, scratch: Path | None = None) -> None:
        self._context, self._device, self._options = context, device, _options(device)
        self._specialiser = pocl.Specialiser(self._from_source, scratch) if scratch else None
        self._is_pocl_cpu, self.identity = is_pocl_cpu(device), identity(device)

    def load(self, recipe: Recipe, binary: bytes) -> cl.Kernel:
        if self._is_pocl_cpu:
            pocl.unpack(binary, recipe.template, recipe.variables["threads"])
        return cl.Kernel(self._built(cl.Program(self._context, [self._device], [binary])), recipe.template)

    def build(self, key: str, recipe: Recipe) -> tuple[Outcome, cl.Kernel | None]:
        """Leaves the binary in the cache, and loads it. NVIDIA's is PTX, which the first load assembles and puts in the
        driver's own cache: only then is a later load quick."""
        start = time.monotonic()
        if binary := cache.read(key):
            with suppress(cl.Error):
                return Outcome(binary), self.load(recipe, binary)
        try:
            binary = self._compile(recipe)
            kernel = self.load(recipe, binary)
        except (cl.Error, ptx.NotPtx) as error:
            lines = str(error).splitlines()
            return Outcome(cause=next((line for line in lines if "error" in line), lines[0]), code=error.code), None
        if self.is_current(key, recipe):
            cache.write(key, binary)
        return Outcome(binary, seconds=time.monotonic() - start), kernel

    def is_current(self, given: str, recipe: Recipe) -> bool:
        """Whether the key still fits the templates, which an upgrade may replace under a running program."""
        digest.cache_clear()
        return key(self.identity, recipe) == given

    def _compile(self, recipe: Recipe) -> bytes:
        if self._specialiser and recipe.variables["threads"] > 1:
            program = self._specialiser.build(recipe.source(), recipe.template, recipe.variables["threads"])
        else:
            program = self._from_source(recipe.source())
        binary = program.binaries[program.devices.index(self._device)]
        return ptx.for_sm_90a(binary) if recipe.variables.get("byte_mma") == "wgmma" else binary

    def _from_source(self, source: str) -> cl.Program:
        return self._built(cl.Program(self._context, source))

    def _built(self, program: cl.Program) -> cl.Program:
        with warnings.catch_warnings(action="ignore"):
            program.build(self._options, [self._device], cache_dir=False)  # type: ignore[arg-type]
        return program
