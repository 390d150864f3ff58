"""`clublas warm`: which kernels it finds, and that a program then has them."""

import sys

import numpy as np
import pytest

from clublas.api.cuda import batches
from clublas.commands import doctor, survey
from clublas.device import compiler
from clublas.device.kernels import Kernels
from clublas.spec.table import routine_named
from support.caches import empty_caches, ways
from support.cases import Maker, case
from support.libraries import DeviceMode, kinds, launches, new_stream, running_as
from support.programs import succeed

ONLY_DGEMV = """
import sys
from clublas.commands import cli, survey
survey.warmable = lambda letters: [survey.routines()["dgemv"]]
survey.Survey.of_runtime = lambda self: []
sys.exit(cli.main())
"""


@pytest.fixture
def fresh_survey(request):
    def make(kind):
        """Its device has built nothing."""
        stream = new_stream(kind)
        stream.device.kernels = Kernels(stream.device.kernels.compiler)
        request.addfinalizer((calls := survey.Survey(stream)).close)
        return calls

    return make


def test_a_warmed_program_compiles_nothing_and_gets_the_same_bits(first_calls, tmp_path):
    done = succeed(sys.executable, "-c", ONLY_DGEMV, "warm", env=empty_caches(tmp_path))
    assert f"are ready in {tmp_path}/clublas/kernels" in done.stdout and f"[{'#' * 24}]" in done.stderr
    assert (tmp_path / "clublas/kernels/routines/dgemv").exists()
    warmed = succeed(first_calls, "bits", env=empty_caches(tmp_path) | {"CLUBLAS_PROFILE": 1})
    assert (ways(warmed), warmed.stdout) == ({"loaded"}, succeed(first_calls, "bits").stdout)


@pytest.mark.parametrize("kind", kinds())
def test_every_routine_is_rehearsed_legally_and_nothing_is_built(kind, fresh_survey, monkeypatch):
    monkeypatch.setattr(compiler.Compiler, "build", None)
    # Other tests leave pinned memory, which this new device does not know.
    monkeypatch.setattr(batches, "_reaches_all", lambda plan: True)
    calls, warmable = fresh_survey(kind), survey.warmable("sz")
    assert {"sgemm", "zgesv", "zgeqrf", "dznrm2", "sgemm_strided_batched", "ztbsv"} <= {it.name for it in warmable}
    silent = []
    for routine in warmable:
        calls._stream.unbuilt.clear()
        calls.of_routine(routine, calls=5)
        if not (calls._stream.unbuilt or routine.family.endswith(("rotg", "rotmg"))):
            silent.append(routine.name)
    assert silent == []
    assert "bytes" in {recipe.template for recipe in calls.of_runtime()}


@pytest.mark.parametrize("kind", [kind for kind in kinds() if kind != "cpu"])
def test_a_new_cache_gets_the_common_kernels_of_each_precision_in_use_once(kind, monkeypatch):
    expected = []
    with running_as(kind) as stream:
        monkeypatch.setattr(stream.device, "kernels", Kernels(stream.device.kernels.compiler))
        monkeypatch.setattr(stream.device.kernels.compiler, "is_cold", True)
        monkeypatch.setattr(stream.device.kernels.compiler, "expect", expected.append)
        for name, x in ("sscal", np.ones(3, np.float32)), ("scopy", np.ones(3, np.float32)):
            DeviceMode(0)(name, 3, *((np.float32(2),) if name == "sscal" else (2 * x, 1)), x, 1)
            assert x.tolist() == [2] * 3
    (recipes,) = expected
    assert {recipe.precision.letter for recipe in recipes} == {"s"}
    assert {"bytes", "map", stream.device.tuning["gemm"]["s"]["kernel"]} <= {recipe.template for recipe in recipes}


@pytest.mark.parametrize("family", ["axpy", "nrm2", "gemv", "gemm", "trsm"])
def test_it_finds_the_kernels_that_real_calls_launch(family, fresh_survey):
    kind = kinds()[0]
    with running_as(kind) as stream, launches(stream) as launched:
        name, arguments, *_ = case(Maker("d", 1, smallest=100), family)
        DeviceMode(0)(name, *arguments)
    calls = fresh_survey(kind)
    found = calls.of_routine(routine_named(name)) + calls.of_runtime() + calls.other_variants()
    assert launched and [recipe for recipe in launched if recipe not in found] == []


@pytest.mark.parametrize(
    ("cached", "verdict"),
    [("sd", "is not needed"), ("d", "run `clublas warm --precisions s`"), ("", "run `clublas warm`")],
)
def test_doctor_says_whether_it_is_needed(monkeypatch, capsys, cached, verdict):
    monkeypatch.setattr(survey, "warmable", lambda letter: [routine_named(f"{letter}nrm2")])
    monkeypatch.setattr(compiler.Compiler, "is_cached", lambda _, recipe: recipe.precision.letter in cached)
    doctor._note_kernels("sd")
    assert verdict in capsys.readouterr().out
