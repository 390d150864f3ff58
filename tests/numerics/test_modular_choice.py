"""When the modular product is chosen: `auto`, the tuner, and CLUBLAS_GEMM under netlib's and LAPACK's testers."""

import json
import re
from unittest import mock

import numpy as np
import pytest

from blas_mode.test_blas_mode_suites import lapack_tester, stock_input
from blat import testers
from blat.lapack_testers import shortened
from clublas import settings
from clublas.bench import accuracy, tuner
from clublas.device import tuning
from clublas.errors import SetupError
from clublas.launchers import blocking, modular_cost
from clublas.launchers.moduli import Moduli
from clublas.precision import PRECISIONS
from support.blas_mode import ALWAYS, RUN
from support.libraries import device, kinds, new_stream
from support.modular import counting, multiply, running

MODULAR = ALWAYS | {"CLUBLAS_GEMM": " Modular "}

# On an H100: the native kernel's time over the modular product's.
MEASURED = {
    (8192, 8192, 8192): (2.30, 1.35, 4.80, 2.82),
    (4001, 4001, 4001): (2.00, 1.17, 3.73, 2.22),
    (2048, 2048, 2048): (1.09, 0.69, 2.60, 1.52),
    (1536, 1536, 1536): (0.75, 0.53, 1.67, 1.13),
    (1024, 1024, 1024): (0.26, 0.26, 0.81, 0.68),
    (8192, 8192, 1024): (1.57, 0.90, 3.26, 1.72),
    (8192, 8192, 512): (1.10, 0.65, 2.34, 1.24),
    (8192, 8192, 256): (0.73, 0.41, 1.49, 0.78),
    (1024, 8192, 1024): (0.94, 0.62, 2.13, 1.22),
    (512, 8192, 512): (0.44, 0.34, 1.08, 0.70),
    (8192, 256, 8192): (0.66, 0.35, 1.38, 0.79),
}


def test_the_cost_model_takes_clear_gains_and_no_losses():
    device = new_stream("sm_90").device
    device.units = 132
    for sizes, ratios in MEASURED.items():
        for p, ratio in zip("sdcz", ratios, strict=True):
            shape, precision = blocking.Shape(*sizes), PRECISIONS[p]
            gains = modular_cost.gains(device, precision, shape, blocking.cut(shape, Moduli(precision).planes))
            assert ratio > 1.02 if gains else ratio < 1.15, (p, sizes)


@pytest.mark.parametrize("kind", kinds())
def test_auto_is_native_without_tensor_cores_for_bytes(kind):
    free = {"start": 0, "block": 0, "k_tile": 0, "native_flops": 1, "split_bytes": 1 << 30}
    with running("auto", kind, modular=free) as stream, counting(stream) as counts:
        multiply(np.ones((40, 40)), np.ones((40, 40)))
    assert bool(counts) == (kind.startswith("sm_") and "cpu" not in kinds())


def test_a_value_that_is_no_way_is_named(monkeypatch):
    monkeypatch.setenv("CLUBLAS_GEMM", "fast")
    with pytest.raises(SetupError, match="CLUBLAS_GEMM is 'fast'; valid values: auto, native, modular"):
        settings.gemm_way()


def test_the_tuners_advantage_is_stored_and_moves_the_choice(tmp_path, monkeypatch):
    """On a card whose native kernel is fifty times as slow."""
    monkeypatch.setenv("CLUBLAS_HOME", str(tmp_path))
    precision, shape, seconds = PRECISIONS["d"], blocking.Shape(1024, 1024, 1024), iter([0.0025] * 3 + [0.00018] * 3)
    blocks, card = blocking.cut(shape, Moduli(precision).planes), new_stream("sm_90").device
    card.units = 132
    assert not modular_cost.gains(card, precision, shape, blocks)
    with running("auto", "sm_90" if "sm_90" in kinds() else "gpu", modular=card.tuning["modular"]["d"]) as stream:
        stream.device.units = 132
        with mock.patch.object(tuner, "timed", lambda *_: next(seconds)):
            gain, advantage = tuner.compare_ways(precision, 1024)
    assert gain == pytest.approx(0.0025 / 0.00018)
    tuning.store(device(), {"d": {"kernel": "gemm_cpu", "mc": 8, "kc": 8, "nc": 8, "advantage": advantage}})
    card.tuning["modular"]["d"]["advantage"] = tuning.for_device(device())["modular"]["d"]["advantage"]
    assert modular_cost.gains(card, precision, shape, blocks)
    path = tuning.stored_path(device())
    path.write_text(path.read_text().replace(str(advantage), "0"))
    with pytest.raises(SetupError, match="advantage"):
        tuning.read_stored(device())


@pytest.mark.long
def test_the_accuracy_benchmark(tmp_path):
    with running("auto"):
        accuracy.write(tmp_path, 200)
    record = json.loads((tmp_path / "accuracy.json").read_text())
    assert all(0 < row["modular"] <= 1.5 for row in record["ordinary"].values())
    assert (tmp_path / "accuracy.png").read_bytes().startswith(b"\x89PNG")


def assert_mostly_modular(stderr):
    modular, refused = map(float, re.search(r"(\S+) modular, (\S+) refused", stderr).groups())
    assert modular > refused


@pytest.mark.long
@pytest.mark.parametrize("letter", "sdcz")
def test_netlibs_level_3_tester(letter):
    tester = testers.Tester(f"{letter}blat3", testers.installed_folder())
    output = tester.run(launcher=RUN, variables=MODULAR)
    assert tester.judge(output).problems == []
    assert_mostly_modular(output.stderr)


def test_lapacks_cholesky(tmp_path):
    assert_mostly_modular(lapack_tester("d", shortened(stock_input("d"), ["PO"], [5]), tmp_path, MODULAR).stderr)


@pytest.mark.long
@pytest.mark.parametrize("letter", "sdcz")
def test_lapacks_linear_equations(letter, tmp_path):
    assert_mostly_modular(lapack_tester(letter, shortened(stock_input(letter), (), [5]), tmp_path, MODULAR).stderr)
