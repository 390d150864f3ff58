"""The modular product as a part of level 3: its edges, its blocks, its memory, and when it is chosen."""

import time
from itertools import product
from unittest import mock

import numpy as np
import pyopencl as cl
import pytest

from clublas.device import ptx
from clublas.errors import Failure, Status
from clublas.launchers import gemm as products
from clublas.launchers import triangles
from clublas.memory.workspace import PLANES
from clublas.plans.plan import Plan
from clublas.precision import PRECISIONS
from clublas.streams.handle import Handle
from clublas.streams.stream import Stream
from clublas.view import dense
from support.cases import LEVEL_3, Maker, assert_agrees, case, families, gemm
from support.libraries import (
    DTYPES,
    DeviceMode,
    clublas,
    kinds,
    launches,
    new_stream,
    plans_made,
    reference,
    refusing,
    running_on,
)
from support.modular import counting, multiply, normal, running, same_bits, stream_for

MIB = 1 << 20


def is_slow(kind):
    """A CPU takes long to compile the tensor kernel's stand-in."""
    return kind == "sm_90" and "cpu" in kinds()


def operands(p, m, n, k):
    rng = np.random.default_rng(m)
    return normal(rng, DTYPES[p], m, k), normal(rng, DTYPES[p], k, n), normal(rng, DTYPES[p], m, n)


@pytest.mark.parametrize("p", "sdcz")
def test_every_transpose_at_the_edges_of_tiles(p):
    make, shapes = Maker(p, 1), [(1, 1, 1), (257, 9, 127), (33, 129, 129), (255, 7, 256), (5, 127, 3)]
    with running("modular") as stream, counting(stream) as counts:
        for index, trans in enumerate(product("NTC", repeat=2)):
            arguments = gemm(make, *trans, *shapes[index % len(shapes)], make.numbers(1)[0], make.scalar())
            assert_agrees(DeviceMode(index % 3), reference(), p + "gemm", arguments)
    assert sum(not refused for _, refused in counts) >= 7


@pytest.mark.parametrize("mode", ["device", "thunking"])
@pytest.mark.parametrize("p", "dc")
def test_every_level_3_routine(p, mode):
    library = DeviceMode(1) if mode == "device" else clublas(mode)
    with running("modular") as stream, mock.patch.object(triangles, "LARGEST_BY_TILES", 64):
        for family in sorted(set(LEVEL_3) & set(families(p))):
            with counting(stream) as counts:
                for seed in range(3):
                    assert_agrees(library, reference(), *case(Maker(p, seed, 170, 130), family))
            assert sum(admitted for admitted, _ in counts), family


@pytest.mark.parametrize("kind", [pytest.param(kind, marks=[pytest.mark.long] * is_slow(kind)) for kind in kinds()])
@pytest.mark.parametrize(("m", "n", "k"), [(300, 270, 40), (260, 20, 1100)])
def test_refused_tiles_are_the_native_kernels_and_beta_counts_once(kind, m, n, k):
    a, b, c = operands("d", m, n, k)
    results = {}
    for way, spoiled in product(("native", "modular"), (False, True)):
        with running(way, kind) as stream:
            stream.device.units = 5  # which splits the deep one's k
            a[256, 0] = 1e300 if spoiled else 1
            results[way, spoiled] = multiply(a, b, 0.75, -2, c)
    assert same_bits(results["modular", True][256:], results["native", True][256:])
    assert same_bits(results["modular", True][:256], results["modular", False][:256])
    assert not same_bits(results["modular", False], results["native", False])
    np.testing.assert_allclose(results["modular", False], results["native", False], atol=1e-11)


def test_the_native_kernels_last_corner_minds_the_guard():
    tile = new_stream("gpu").device.tuning["gemm"]["d"]["tiles"][-1] | {"resident": 1}
    a, b, c = operands("d", 90, 600, 1030)
    b[0, 520] = 1e300
    results = []
    for way in "native", "modular":
        with running(way, "gpu", gemm={"tiles": [tile]}) as stream:
            stream.device.units = 9  # which leaves the corner from (64, 512)
            results.append(multiply(a, b, 1, 1, c))
    assert same_bits(results[0][:, 512:], results[1][:, 512:])
    np.testing.assert_allclose(results[0][:, :512], results[1][:, :512], atol=1e-11)


@pytest.mark.parametrize("p", "dc")
def test_blocks_change_no_bit(p):
    a, b, c = operands(p, 270, 140, 300)
    a[260, 0], results, sizes = np.nan, [], set()
    for budget in None, 5 * MIB, 3 * MIB, 3 * MIB // 2:
        with running("modular", budget=budget) as stream:
            gram = np.tile(c[:, 0], 270)
            arguments = "L", "N", 270, 300, a.real.dtype.type(2), a.flatten("F"), 270, a.real.dtype.type(3), gram, 270
            assert DeviceMode(0)("dsyrk" if p == "d" else "cherk", *arguments) == 0
            results.append(np.append(gram, multiply(a, b, 2, 3, c)))
            assert 0 < stream.workspace.size_of(PLANES) <= stream.device.planes.budget
            sizes.add(stream.workspace.size_of(PLANES))
    assert len(sizes) >= 3
    assert all(same_bits(result, results[0]) for result in results)


def test_a_triangle_splits_a_once_and_skips_the_other_half():
    a, c = np.ones(600 * 5), np.zeros(600 * 600)
    with running("modular") as stream, counting(stream), launches(stream) as recipes:
        first_integer, counts = stream.first_integer, []
        stream.first_integer = lambda buffer: counts.append(first_integer(buffer)) or counts[-1]
        assert DeviceMode(0)("dsyrk", "L", "N", 600, 5, np.float64(1), a, 600, np.float64(0), c, 600) == 0
    assert (c.reshape(600, 600) == 5 * np.triu(np.ones(600))).all()
    assert counts == [11, 11]  # of 15 tiles
    assert [sum(name in recipe.template for recipe in recipes) for name in ("measure", "split")] == [1, 2]


def test_a_replayed_product_gives_the_same_bits():
    results = []
    for replays in False, True:
        with running_on(stream_for("modular"), replays), plans_made() as plans:
            results.append([multiply(*operands("d", m, 40 - m, 2 * m)[:2]) for m in range(30, 10, -1)])
    assert len(plans) < 20
    assert all(map(same_bits, *results))


def test_too_little_memory_is_one_line_and_the_native_kernel(capfd):
    a, b, _ = operands("d", 20, 20, 20)
    results = []
    for way in "native", "modular":
        with running(way, limit=4 * MIB):
            results += [multiply(a, b), multiply(a, b)]
    assert all(same_bits(result, results[0]) for result in results)
    assert ["CLUBLAS_MEMORY_LIMIT" in line for line in capfd.readouterr().err.splitlines()] == [True]


def test_the_planes_yield_to_the_programs_allocations(capfd):
    a, b, _ = operands("d", 300, 200, 200)
    blas, address = clublas("device"), np.zeros((), np.int64)
    with running("modular", limit=64 * MIB) as stream:
        roomy, held = multiply(a, b), stream.workspace.size_of(PLANES)
        assert 4 * MIB < held <= 8 * MIB
        assert blas("alloc", 62, MIB, address) == 0
        assert blas("free", address) == 0
        assert blas("alloc", 54, MIB, address) == 0
        assert same_bits(multiply(a, b), roomy)
        assert 0 < stream.workspace.size_of(PLANES) < held
    assert capfd.readouterr().err == ""


def test_a_driver_that_is_short_of_memory_gets_smaller_blocks_and_is_not_pestered(capfd):
    a, b, _ = operands("d", 300, 200, 200)
    with running("modular"):
        roomy = multiply(a, b)
    with running("modular", limit=64 * MIB) as stream:
        memory, refusals = stream.device.memory, []
        create = memory.create

        def stingy(size):
            if size > 2 * MIB and size != 3 * memory.workspace:
                refusals.append(size)
                raise Failure(Status.ALLOC_FAILED, "no room")
            return create(size)

        memory.create = stingy
        assert same_bits(multiply(a, b), roomy)
        first = len(refusals)
        assert same_bits(multiply(a, b), roomy)
    assert len(refusals) == first > 0
    assert capfd.readouterr().err == ""


def test_streams_share_one_budget():
    a, b, _ = operands("d", 300, 200, 200)
    first = stream_for("modular", budget=6 * MIB)
    streams = first, Stream(first.device)
    for stream in streams * 2:
        with running_on(stream):
            np.testing.assert_allclose(multiply(a, b), a @ b, atol=1e-12)
        assert 0 < sum(each.workspace.size_of(PLANES) for each in streams) <= 6 * MIB


def test_a_callers_queue_keeps_the_planes_only_while_it_is_busy():
    a, b, c = operands("d", 20, 20, 20)
    device = stream_for("modular").device
    stream, gate = Stream(device, cl.CommandQueue(device.context)), cl.UserEvent(device.context)
    buffers = [device.memory.holding(x.T.copy()) for x in (a, b, c)]

    def call(beta):
        plan = Plan(Handle(stream))
        x, y, z = (dense(plan, PRECISIONS["d"], buffer, 20, 20) for buffer in buffers)
        products.product(1, x, y, beta, z)
        plan.run()
        plan.close()

    cl.enqueue_barrier(stream.queue, [gate])
    for beta in 0, 1, 1:
        call(beta)
    held = len(device.planes.loans)
    gate.set_status(cl.command_execution_status.COMPLETE)
    cl.enqueue_copy(stream.queue, c, buffers[2])
    np.testing.assert_allclose(c.T, 3 * a @ b, atol=1e-12)
    deadline = time.monotonic() + 30
    while device.planes.loans and time.monotonic() < deadline:
        time.sleep(0.01)
    assert (held, len(device.planes.loans), stream.workspace.size_of(PLANES)) == (1, 0, 0)


def test_a_driver_that_refuses_wgmma_costs_one_line(capfd):
    a, b, c = operands("d", 20, 20, 20)
    with running("native"):
        native = multiply(a, b, 1, 2, c)
    with running("modular") as stream, refusing(stream, "modular_multiply"):
        assert all(same_bits(multiply(a, b, 1, 2, c), native) for _ in range(3))
    assert ["native kernel" in line for line in capfd.readouterr().err.splitlines()] == [True]


def test_the_rewriting_of_ptx():
    text = b".version 8.0\n.target sm_90, texmode_independent\n\t//@wgmma.fence;\n"
    assert ptx.for_sm_90a(text) == b".version 8.0\n.target sm_90a, texmode_independent\n\twgmma.fence;\n"
    for spoiled in text.replace(b"sm_90", b"sm_100"), text.replace(b"//@", b"//"), b"\x7fELF":
        with pytest.raises(ptx.NotPtx):
            ptx.for_sm_90a(spoiled)
