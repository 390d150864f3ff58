"""Each of a GPU's matrix-vector kernels, forced in turn, and the edges of matvec_dense's grid."""

from contextlib import contextmanager
from unittest import mock

import numpy as np
import pytest

from support.cases import Maker, assert_agrees, case
from support.libraries import DeviceMode, kinds, reference, running_as

GPUS = [kind for kind in kinds() if kind != "cpu"]
NO_DENSE = {"matvec_dense": {"most_turns": 0}}
NO_SUBGROUPS = NO_DENSE | {"matvec_subgroups": {"longest": 0}}
PATHS = {
    "matvec_subgroups": NO_DENSE,
    "matvec_direct": NO_SUBGROUPS | {"matvec_direct": {"longest": 1000}},
    "matvec_gpu": NO_SUBGROUPS,
}


@contextmanager
def kernels_asked_of(stream):
    with mock.patch.object(stream.device, "kernel", wraps=stream.device.kernel) as asked:
        yield asked.mock_calls


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("p", "sz")
@pytest.mark.parametrize("kind", GPUS)
def test_every_structure(kind, p, path):
    with running_as(kind, **PATHS[path]) as stream, kernels_asked_of(stream) as asked:
        for family in ["gemv", "gbmv", *(["symv", "sbmv"] if p == "s" else ["hemv", "hbmv"])]:
            for seed in range(8):
                assert_agrees(DeviceMode(1), reference(), *case(Maker(p, seed, smallest=65), family))
    assert {call.args[0] for call in asked if call.args[0].startswith("matvec")} - {"matvec_gather"} == {path}


@pytest.mark.parametrize("p", "sz")
@pytest.mark.parametrize("kind", GPUS)
def test_dense_grids(kind, p):
    """Lanes that divide a work-group and lanes that do not, idle members, several turns, and packs."""
    make = Maker(p, 1)
    with running_as(kind, matvec_dense={"most_turns": 1000}) as stream, kernels_asked_of(stream) as asked:
        stream.device.units = 3
        for m, n in (1, 1), (4, 2100), (5, 3), (100, 36), (333, 130), (1000, 77), (4500, 4), (13_000, 3):
            for trans in "NC":
                for offset, make.ld_multiple in (0, 4), (2, 1):
                    lengths = (n, m) if trans == "N" else (m, n)
                    alpha, beta = make.numbers(1)[0], make.scalar()
                    x = make.vector(lengths[0]) if offset else [make.numbers(lengths[0]), 1]
                    arguments = [trans, m, n, alpha, *make.matrix(m, n), *x, beta, *make.vector(lengths[1], beta == 0)]
                    assert_agrees(DeviceMode(offset), reference(), p + "gemv", arguments)
    variants = {(call.kwargs["by_columns"], call.kwargs["pack"]) for call in asked if call.args[0] == "matvec_dense"}
    packs = {1, stream.device.tuning["matvec_dense"][p]["pack"]}
    assert variants == {(by_columns, pack) for by_columns in (False, True) for pack in packs}


@pytest.mark.parametrize("trans", "NT")
@pytest.mark.parametrize("kind", GPUS)
def test_a_repeated_load_adds_nothing(kind, trans):
    """Turns beyond the last column load it again. An infinity there must not become NaN."""
    n = 37
    a, x, y = np.ones((n, n), np.float32), np.ones(n, np.float32), np.full(n, np.nan, np.float32)
    a[-1, -1] = np.inf
    with running_as(kind):
        assert DeviceMode(0)("sgemv", trans, n, n, np.float32(1), a.ravel(), n, x, 1, np.float32(0), y, 1) == 0
    assert y.tolist() == [n] * (n - 1) + [np.inf]
