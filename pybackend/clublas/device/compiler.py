"""Turns recipes into kernels: from the cache if it has them, else through processes of our own, else here."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING

import pyopencl as cl

from clublas import settings
from clublas.core import library as core
from clublas.device import binaries, cache, folders, process, tuning
from clublas.device.jobs import Outcome
from clublas.device.recipe import Recipe as Recipe
from clublas.device.selection import is_cpu, is_pocl_cpu
from clublas.errors import Failure, Status

if TYPE_CHECKING:
    from clublas.device.workers import Workers

LONG_WAIT_SECONDS = 3  # in all
LONG_WAIT = "compiling kernels for this device, once; `clublas warm` does that ahead of time"


class DoesNotBuild(Failure):
    def __init__(self, template: str, device: str, cause: str, code: int, fault: str = "does not build") -> None:
        self.template, self.finding = template, f"kernel {template} {fault} on {device} ({cause[:300]})"
        remedy = "check that the driver's cache folder has room, and run `clublas doctor`"
        super().__init__(Status.EXECUTION_FAILED, f"{self.finding}; {remedy}", code=code)


class _Exiting(Exception):
    pass


def _stop_at_exit(seconds: float) -> None:
    if core.exit_has_begun():
        raise _Exiting


def _say(line: str) -> None:
    with suppress(OSError):
        os.write(2, f"clublas: {line}\n".encode(errors="replace"))


class Compiler:
    def __init__(self, context: cl.Context, device: cl.Device) -> None:
        self._device, self._driver = device, binaries.Driver(context, device)
        self._is_profiled = settings.switch("CLUBLAS_PROFILE")
        self._patience: float = LONG_WAIT_SECONDS
        self.compiled = 0  # kernels that calls have waited for
        self.is_cold = not is_cpu(device) and cache.is_new()  # and has idle cores to make up for that
        self.finishes_at_load = bool(tuning.compute_capability(device))  # other drivers may compile at a first launch
        if self.is_cold:
            self._workers.start()

    @cached_property
    def _workers(self) -> "Workers":
        from clublas.device import workers  # a program whose kernels are cached never needs it

        return workers.Workers(workers.setup_for(self._device))

    def for_context(self, context: cl.Context) -> "Compiler":
        """With the same processes."""
        other = Compiler(context, self._device)
        other._workers = self._workers
        return other

    def key(self, recipe: Recipe) -> str:
        return binaries.key(self._driver.identity, recipe)

    def is_cached(self, recipe: Recipe) -> bool:
        return cache.has(self.key(recipe))

    def expect(self, likely: Sequence[Recipe]) -> None:
        """Idle cores build them."""
        self._workers.start(likely)

    def fill_cache(self, recipes: Sequence[Recipe], is_awaited: bool) -> bool:
        """Unless it `is_awaited`, the program works on. Returns False if that has begun to exit."""
        if missing := {self.key(recipe): recipe for recipe in recipes if not self.is_cached(recipe)}:
            self._require_tools()
            workers, waited = self._workers, self._count_wait if is_awaited else _stop_at_exit
            with core.unlocked(), suppress(_Exiting):
                for key, outcome in workers.build(missing, (), waited, is_awaited):
                    self._checked(missing[key], outcome)
        return not core.exit_has_begun()

    def build(self, needed: Sequence[Recipe], likely: Sequence[Recipe] = ()) -> list[cl.Kernel]:
        """All that one call lacks. `likely` has their other variants, which later calls may need."""
        keys = [self.key(recipe) for recipe in needed]
        recipes = dict(zip(keys, needed, strict=True))
        kernels = self._load(recipes, {key: Outcome(binary) for key in recipes if (binary := cache.read(key))})
        if missing := {key: recipe for key, recipe in recipes.items() if key not in kernels}:
            self._require_tools()
            self.compiled += len(missing)
            kernels |= self._load(missing, self._compile_elsewhere(missing, likely))
            kernels |= {key: self._compile_here(key, recipe) for key, recipe in missing.items() if key not in kernels}
        return [kernels[key] for key in keys]

    def _require_tools(self) -> None:
        if is_pocl_cpu(self._device):
            folders.require_linker()

    def _load(self, recipes: dict[str, Recipe], outcomes: dict[str, Outcome]) -> dict[str, cl.Kernel]:
        """Passes over a binary that the driver refuses."""
        kernels = {}
        for key, outcome in outcomes.items():
            recipe, start = self._checked(recipes[key], outcome), time.monotonic()
            with self._in_driver(recipe), suppress(cl.Error):
                kernels[key] = self._driver.load(recipe, outcome.binary)
                compiled = f"compiled in {outcome.seconds:.3f} s, " if outcome.seconds else ""
                self._report(recipe, f"{compiled}loaded in {time.monotonic() - start:.4f} s")
        return kernels

    def _compile_elsewhere(self, missing: dict[str, Recipe], likely: Sequence[Recipe]) -> dict[str, Outcome]:
        core.require_compiler(next(iter(missing.values())).template)
        workers = self._workers
        with core.unlocked():
            return dict(workers.build(missing, likely, self._count_wait))

    def _compile_here(self, key: str, recipe: Recipe) -> cl.Kernel:
        if is_pocl_cpu(self._device) and not folders.has_linker(os.environ.get("PATH", "")):
            os.environ["PATH"] = folders.path_with_linker()
        with self._in_driver(recipe):
            outcome, kernel = self._driver.build(key, recipe)
        self._report(self._checked(recipe, outcome), f"compiled by the program itself in {outcome.seconds:.3f} s")
        self._count_wait(outcome.seconds)
        assert kernel
        return kernel

    @contextmanager
    def _in_driver(self, recipe: Recipe) -> Iterator[None]:
        core.require_compiler(recipe.template)
        if is_pocl_cpu(self._device):
            folders.require_loadable_kernels()
        with core.compiling(), process.signal_handlers_kept():
            yield

    def _checked(self, recipe: Recipe, outcome: Outcome) -> Recipe:
        if outcome.cause:
            raise DoesNotBuild(recipe.template, self._device.name.strip(), outcome.cause, outcome.code)
        return recipe

    def _report(self, recipe: Recipe, news: str) -> None:
        if self._is_profiled:
            _say(f"kernel {recipe.template} ({recipe.precision.letter}): {news}")

    def _count_wait(self, seconds: float) -> None:
        if 0 < self._patience <= seconds and os.isatty(2):
            _say(LONG_WAIT)
        self._patience -= seconds
