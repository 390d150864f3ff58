"""On a card that we have never run, a kernel must agree with the portable ones before its first use.

The verdicts are kept beside the compiled kernels. api/trials.py reaches them.
"""

import hashlib
from collections.abc import Callable
from typing import NamedTuple

import pyopencl as cl

from clublas.core import library as core
from clublas.device import binaries, cache, tuning
from clublas.device.compiler import Compiler, DoesNotBuild
from clublas.device.recipe import digest, templates
from clublas.precision import Precision
from clublas.resources import folder

# The kernels that are tried, and the capability that goes if one fails.
CAPABILITIES = {
    **dict.fromkeys(("gemm_tensor", "gemm_warp", "cholesky_tiles", "solve_tiles"), "has_fp64_mma"),
    **dict.fromkeys(("lu_panel", "qr_gpu", "solve_gpu", "reduce", "reduce_resident"), "groups_run_together"),
    "reduce_panel": "groups_run_together",
    "modular_multiply": "byte_mma",
}
# The sections of tuning.toml that the portable ones then replace.
SECTIONS = {
    "has_fp64_mma": ("gemm", "gemm_warp", "gemm_direct"),
    "groups_run_together": ("lu", "qr", "solve", "reduce_panel", "reduce_resident"),
}
AGREES, DIFFERS = b"agrees", b"differs"


class FailsCheck(DoesNotBuild):
    def __init__(self, template: str, device: str, cause: str) -> None:
        super().__init__(template, device, cause, cl.status_code.INVALID_KERNEL, "fails its self-check")


def without(capability: str, given: tuning.Tuning) -> tuning.Tuning:
    portable = tuning.built_in("gpu")
    abilities = {letter: entry | {capability: False} for letter, entry in given["device"].items()}
    return given | {"device": abilities} | {section: portable[section] for section in SECTIONS[capability]}


class SelfCheck(NamedTuple):
    device: cl.Device
    kind: str
    dropped: tuple[str, ...] = ()  # capabilities
    on_trial: tuple[str, ...] = ()  # templates, within a trial

    def parameters(self) -> tuning.Tuning:
        parameters = tuning.built_in(self.kind)
        for capability in self.dropped:
            parameters = without(capability, parameters)
        return parameters

    def _key(self, template: str, precision: Precision) -> str:
        sources = digest(templates()[template]), digest(folder("kernels") / "tuning.toml")
        parts = binaries.identity(self.device), self.kind, self.dropped, precision.letter, sources
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:40]

    def require(self, template: str, precision: Precision, compiler: Compiler) -> None:
        """Raises FailsCheck. A trial that could not finish, as for lack of memory, is made again in the next run."""
        if template in self.on_trial:
            return
        key = self._key(template, precision)
        if not (verdict := _verdicts.get(key) or cache.read(key)):
            assert trial
            with core.unlocked():
                agrees = trial(self._replace(on_trial=(*self.on_trial, template)), precision, compiler)
            cache.write(key, verdict := AGREES if agrees else DIFFERS)
        _verdicts[key] = verdict
        if verdict != AGREES:
            raise FailsCheck(template, self.device.name.strip(), "its result is not the portable kernels'")


_verdicts: dict[str, bytes] = {}
# Tries the last template that is `on_trial`. That takes operations, so api/perform.py sets it.
trial: Callable[[SelfCheck, Precision, Compiler], bool] | None = None
