"""What happens on a card that we have never run. On a CPU, its kernels are the stand-ins."""

from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

from clublas.api import perform, trials  # noqa: F401 (the first connects the trials)
from clublas.device import probe, self_check, tuning
from clublas.device.compiler import Compiler
from clublas.launchers import blocking, modular_cost
from clublas.launchers.moduli import Moduli
from clublas.precision import PRECISIONS
from support.libraries import DeviceMode, device, kinds, new_stream, running_on

pytestmark = pytest.mark.skipif(kinds() == ["gpu"], reason="needs a device that can run NVIDIA's kernels")


@pytest.fixture
def verdicts():
    """In place of the cache's."""
    kept = {}
    with mock.patch.object(self_check, "cache", SimpleNamespace(read=kept.get, write=kept.__setitem__)):
        yield kept


def dot_in_a_new_program():
    """Its result, the device, and how many trials were made."""
    stream, x = new_stream("sm_86"), np.arange(100.0)
    stream.device.self_check = self_check.SelfCheck(device(), "sm_86")
    stream.device.kernels = type(stream.device.kernels)(stream.device.kernels.compiler)
    with (
        mock.patch.dict(self_check._verdicts, clear=True),
        mock.patch.object(trials, "run", wraps=trials.run) as run,
        running_on(stream),
    ):
        results = {DeviceMode(0)("ddot", 100, x, 1, x, 1, result=np.float64) for _ in range(2)}
    return results, stream.device.groups_run_together, run.call_count


def test_a_kernel_is_tried_once(verdicts, capfd):
    assert [dot_in_a_new_program() for _ in range(2)] == [({328350}, True, 1), ({328350}, True, 0)]
    assert [*verdicts.values()] == [self_check.AGREES]
    assert "self-check" not in capfd.readouterr().err


def test_a_wrong_kernel_is_dropped_with_one_line(verdicts, capfd):
    build = Compiler.build

    def miscompiled(compiler, needed, likely=()):
        wrong = [it._replace(variables=it.variables | {"operation": "asum"}) for it in needed]
        pairs = zip(needed, wrong, strict=True)
        return build(compiler, [pair[pair[0].variables.get("groups_run_together", False)] for pair in pairs])

    with mock.patch.object(Compiler, "build", miscompiled):
        for trials_made in 1, 0:
            assert dot_in_a_new_program() == ({328350}, False, trials_made)
            (line,) = (line for line in capfd.readouterr().err.splitlines() if "kernel" in line)
            assert "reduce fails its self-check" in line


@pytest.mark.long
@pytest.mark.parametrize("p", "sdcz")
@pytest.mark.parametrize("template", self_check.CAPABILITIES)
def test_each_trial_runs_its_kernel_and_passes(template, p):
    compiler, check = new_stream("gpu").device.kernels.compiler, self_check.SelfCheck(device(), "sm_80")
    others = tuple(set(self_check.CAPABILITIES) - {template})
    with mock.patch.object(Compiler, "build", autospec=True, side_effect=Compiler.build) as build:
        assert trials.run(check._replace(on_trial=(*others, template)), PRECISIONS[p], compiler)
    assert template in {recipe.template for call in build.call_args_list for recipe in call.args[1]}


def test_noise_of_a_quarter_moves_no_rate():
    clocks = probe.THREADS * probe.ROUNDS * probe.CHAINS // 64
    assert {probe.rate(round(clocks * noise), 1) for noise in (0.8, 1, 1.25)} == {64}


@pytest.mark.parametrize(
    ("kind", "units", "megahertz", "rates", "modular"),
    [
        ("sm_86", 128, 2520, (128, 2, 2, 1024), {("d", 1024), ("d", 8192)}),
        ("sm_80", 108, 1410, (64, 32, 64, 2048), {("d", 8192), ("s", 8192)}),
    ],
    ids=["RTX 4090", "A100"],
)
def test_auto_weighs_the_cards_own_rates(kind, units, megahertz, rates, modular):
    """The rates are the data sheets'. Slow FP64 brings the modular product early, and fast FP32 keeps it away."""
    card = SimpleNamespace(units=units, tuning=tuning.built_in(kind))
    opencl = SimpleNamespace(max_compute_units=units, max_clock_frequency=megahertz)
    probe.apply(probe.Findings(*rates, maps_host=False), opencl, card.tuning)

    def gains(p, n):
        shape, precision = blocking.Shape(n, n, n), PRECISIONS[p]
        return modular_cost.gains(card, precision, shape, blocking.cut(shape, Moduli(precision).planes))

    assert {(p, n) for p in "sd" for n in (128, 1024, 8192) if gains(p, n)} == modular
    assert not card.tuning["transfer"]["s"]["mapped"]
