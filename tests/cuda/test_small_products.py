"""Strided batches of small products, on each side of the sizes at which the kernel changes."""

from itertools import product
from operator import itemgetter

import pytest

from clublas.device import tuning
from support.batches import OPS, Batch, combined, launched, numbers, stored_for
from support.cases import Maker
from support.libraries import DeviceMode, kinds, running_as

LONG, QUICK = pytest.mark.long, (("d", 32), ("z", 16))


def multiply(make, trans, m, n, k, count, alpha, beta, even=False, shared=""):
    a, b, c = (
        Batch(
            numbers(make, count, *stored_for(op, *shape), factor=factor),
            even=even,
            order=[0] * count if name in shared else None,
        )
        for name, op, shape, factor in zip(
            "abc", trans + "N", ((m, k), (k, n), (m, n)), (alpha, alpha, beta), strict=True
        )
    )
    places = [[it.cells, it.ld, it.stride] for it in (a, b, c)]
    arguments = *trans, m, n, k, make.dtype(alpha), *places[0], *places[1], make.dtype(beta), *places[2], count
    assert DeviceMode(0 if even else 1)(make.p + "gemm_strided_batched", *arguments) == 0
    c.assert_holds(combined(alpha, OPS[trans[0]](a.exact) @ OPS[trans[1]](b.exact), beta, c.exact), (trans, m, n, k))


def layouts(p):
    """Each is a kernel of its own. A GPU runs them all, and a CPU reads each operand both ways, in packs and not."""
    if "cpu" in kinds():
        return [("NC", True), ("CN", False)] + [("CN", True)] * (p in "sd")
    return [*product(["NN", "NC", "CN", "TC"], [True, False])]


@pytest.mark.parametrize(
    ("p", "tile"),
    [
        pytest.param(p, tile, id=f"{p}{tile['order']}", marks=[] if (p, tile["order"]) in QUICK else LONG)
        for p in "sdcz"
        for tile in tuning.built_in("sm_90")["gemm_warp"][p]["tiles"] * ("sm_90" in kinds())
    ],
)
def test_a_warp_for_each_tile(p, tile):
    make, top = Maker(p, 1), tile["order"]
    with running_as("sm_90", gemm_warp={"tiles": [tile]}) as stream, launched(stream) as names:
        for trans, even in layouts(p):
            shapes = (top, top, top), (top - 2, 6, 2), (6, top, 34)
            for (m, n, k), shared in zip(shapes, ("", "a", "b"), strict=True):
                multiply(make, trans, m - (not even), n, k - (not even), 5, *make.numbers(2), even, shared)
            multiply(make, trans, 6, top - (not even), 10, 3, 1, 0, even)
    assert set(names) == {"gemm_warp"}


@pytest.mark.parametrize("p", ["z", *(pytest.param(p, marks=LONG) for p in "sdc")])
@pytest.mark.parametrize("kind", [kind for kind in kinds() if kind != "cpu"])
def test_a_subgroup_for_each_cell(kind, p):
    make = Maker(p, 2)
    with running_as(kind) as stream, launched(stream) as names:
        stream.device.units = 2
        for trans in "NN", "CT", "TC":
            for m, n, k, count in (1, 1, 1, 2), (2, 3, 2, 700), (5, 5, 41, 3), (70, 1, 99, 2), (1, 37, 1100, 2):
                multiply(make, trans, m, n, k, count, *make.numbers(2), shared=make.pick("", "a", "b", "ab"))
                multiply(make, trans, m, n, k, count, 1, 0)
    assert set(names) == {"gemm_direct"}


@LONG
@pytest.mark.skipif("sm_90" not in kinds(), reason="only sm_90 has tiles for batches")
@pytest.mark.parametrize("tile", tuning.built_in("sm_90")["gemm"]["d"]["batch_tiles"][:2], ids=itemgetter("bm"))
def test_tiles_for_batches(tile):
    make, top = Maker("d", 3), tile["order"]
    assert tuning.is_sound("d", tile | {"kernel": "gemm_tensor"})
    with running_as("sm_90", gemm={"batch_tiles": [tile], "tiles": []}):
        for trans, even in layouts("d"):
            multiply(make, trans, 65, top, top - 1, 2, 3, 0 if tile["warms_c"] else -2, even)
            multiply(make, trans, top, 3, 17, 3, 1, 0, even, "a")


@LONG
@pytest.mark.parametrize("p", "sdcz")
@pytest.mark.parametrize("kind", kinds())
def test_changing_sizes_share_plans_only_where_they_may(kind, p):
    make = Maker(p, 4)
    with running_as(kind):
        for _ in range(150):
            m, n, k = (make.pick(1, 2, 5, 6, 8, 9, 16, 17, 32, 34, 48, 49, 66, 130) for _ in "mnk")
            scalars, even, shared = (make.scalar(), make.scalar()), make.pick(True, False), make.pick("", "a", "b")
            multiply(make, "NN", m, n, k, make.pick(1, 2, 3), *scalars, even, shared)
