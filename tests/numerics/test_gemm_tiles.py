"""Every built-in GEMM tile, forced in turn, at its edges. On a CPU the tensor path runs through its stand-ins."""

from itertools import product

import numpy as np
import pytest

from clublas.device import tuning
from support.cases import Maker, assert_agrees, case, gemm
from support.libraries import DeviceMode, kinds, launches, reference, running_as

# A GPU runs them all; the two for a CPU read each operand both ways, aligned and not.
ALIGNED, ODD = (0, 4), (1, 1)
LAYOUTS = [("NN", ALIGNED), ("CC", ODD)] if "cpu" in kinds() else [*product(["NN", "NC", "TN", "CT"], [ALIGNED, ODD])]
TILES = [
    pytest.param(kind, p, tile, id=f"{kind}-{p}-{tile['bm']}x{tile['bn']}")
    for kind in kinds()
    for p in "sdcz"
    for tile in tuning.built_in(kind)["gemm"][p].get("tiles", [])
]


def products(recipes):
    return [recipe.template for recipe in recipes if recipe.template.startswith("gemm")]


@pytest.mark.parametrize(("kind", "p", "tile"), TILES)
def test_tile_edges(kind, p, tile):
    make, bm, bn, bk = Maker(p, 1), tile["bm"], tile["bn"], tile["bk"]
    assert tuning.is_sound(p, tile | {"kernel": tuning.built_in(kind)["gemm"][p]["kernel"]})
    shapes = (7, 11, 15), (bm - 1, bn + 1, bk - 1), (bm + 1, bn - 1, 5 * bk + 1), (2 * bm, 9 * bn, bk)
    whole_k_tiles = (bm + 1, bn + 3, 7 * bk - 1), (bm, 2 * bn, 6 * bk), (bm, bn, 2 * bk)
    with running_as(kind, gemm={"tiles": [tile]}):
        for trans, (offset, ld) in LAYOUTS:
            make.ld_multiple = ld
            for m, n, k in shapes + whole_k_tiles:
                arguments = gemm(make, *trans, m, n, k, make.numbers(1)[0], make.scalar())
                assert_agrees(DeviceMode(offset), reference(), p + "gemm", arguments)


@pytest.mark.parametrize(("kind", "p", "tile"), [case for case in TILES if case.values[:2] == ("gpu", "c")])
def test_a_deep_product_that_is_not_split(kind, p, tile, monkeypatch):
    """Mesa 22's llvmpipe leaves a work-item's loops after 65,535 rounds in all."""
    monkeypatch.setattr("clublas.launchers.gemm.SHALLOWEST_SPLIT", 1 << 20)
    make = Maker(p, 3)
    with running_as(kind, gemm={"tiles": [tile]}):
        assert_agrees(DeviceMode(0), reference(), p + "gemm", gemm(make, "N", "N", 9, 7, 4096, *make.numbers(2)))


@pytest.mark.skipif("sm_90" not in kinds(), reason="the fault is in sm_90's compiler")
def test_a_tile_that_spills_its_sums():
    """ptxas 13.0 starts this tile's loop by spilling the result of its last mma, and without await_sums does not wait
    for it. On an H200, each of these layouts then gets wrong sums."""
    make = Maker("z", 5)
    tile = {"bm": 64, "bn": 64, "bk": 32, "wm": 16, "wn": 64, "stages": 3, "mma_k": 16, "speed": 1, "resident": 1}
    with running_as("sm_90", gemm={"tiles": [tile]}) as stream:
        with launches(stream) as recipes:
            for trans in ["NN"] if "cpu" in kinds() else ["NN", "NT", "TT"]:
                assert_agrees(DeviceMode(0), reference(), "zgemm", gemm(make, *trans, 64, 64, 160, *make.numbers(2)))
        assert {it.variables["may_spill_sums"] for it in recipes if it.template == "gemm_tensor"} == {True}


@pytest.mark.skipif("cpu" not in kinds(), reason="the packed kernel is for CPU devices")
@pytest.mark.parametrize("p", "sdcz")
def test_packed_blocks(p):
    make = Maker(p, 2)
    with running_as("cpu", gemm={"mc": 32, "kc": 16, "nc": 24}):
        for trans, (m, n, k) in product(product("NTC", repeat=2), ((7, 11, 15), (31, 25, 17), (97, 71, 48))):
            assert_agrees(DeviceMode(1), reference(), p + "gemm", gemm(make, *trans, m, n, k, *make.numbers(2)))


@pytest.mark.parametrize("p", "dc")
@pytest.mark.parametrize("kind", kinds())
def test_a_deep_product_is_split_and_gives_the_same_bits_each_time(kind, p):
    make = Maker(p, 3)
    with running_as(kind) as stream, launches(stream) as recipes:
        stream.device.units = 4
        arguments = gemm(make, "C", "N", 21, 30, 5000, *make.numbers(2))
        assert_agrees(DeviceMode(0), reference(), p + "gemm", arguments)
        assert products(recipes)[1:] == ["gemm_combine"]
        results = [arguments[-2].copy() for _ in range(2)]
        for c in results:
            DeviceMode(0)(p + "gemm", *arguments[:-2], c, arguments[-1])
        assert results[0].tobytes() == results[1].tobytes()
        a, real = make.matrix(3000, 20), make.real(0.5)
        c = make.matrix(20, 20, uplo="U", kind="h")
        assert_agrees(
            DeviceMode(0), reference(), "cherk" if p == "c" else "dsyrk", ["U", "C", 20, 3000, real, *a, real, *c]
        )


def test_tiles_beyond_the_last_full_round_get_a_launch_of_their_own():
    make, tile = Maker("d", 4), tuning.built_in("gpu")["gemm"]["d"]["tiles"][-1] | {"resident": 1}
    with running_as("gpu", gemm={"tiles": [tile]}) as stream, launches(stream) as recipes:
        stream.device.units = 9
        assert_agrees(DeviceMode(0), reference(), "dgemm", gemm(make, "N", "N", 90, 600, 1030, *make.numbers(2)))
        assert products(recipes)[:2] == ["gemm_portable"] * 2


@pytest.mark.parametrize("kind", kinds())
def test_gemmtr_is_gemm_on_one_triangle(kind):
    with running_as(kind):
        for seed, uplo in enumerate("ULUL"):
            make = Maker("dz"[seed // 2], seed)
            _, (transa, transb, m, _, k, *_), _ = case(make, "gemm")
            *head, c, ldc = gemm(make, transa, transb, m, m, k, *make.numbers(2))
            whole, ours = c.copy(), c.copy()
            reference()(make.p + "gemm", *head, whole, ldc)
            assert DeviceMode(0)(make.p + "gemmtr", uplo, transa, transb, *head[3:], ours, ldc) == 0
            j, i = np.divmod(np.arange(c.size), ldc)
            np.testing.assert_allclose(ours, np.where(i <= j if uplo == "U" else i >= j, whole, c), atol=1e-12)
