"""Routines on managed, pinned and registered memory, by each way that a device may have to reach it."""

from contextlib import contextmanager

import numpy as np
import pytest

from clublas.api import allocations
from clublas.launchers import mirrors
from clublas.plans import staging
from support.cuda import TO_DEVICE, TO_HOST, call, downloaded, host_memory, made, new_handle, status, uploaded
from support.libraries import kinds, plans_made, running_as, stop_mapping_host

N, NOT_READY, NON_BLOCKING, UPPER = 24, 600, 1, 1
ONE, TWO = np.ones(1), np.full(1, 2.0)
WAYS = {
    "in place": (None, {"in_place": 1 << 40}),
    "mirrored": (1 << 28, {"in_place": 0}),
    "staged": (1 << 28, {"mapped": False}),
}


@contextmanager
def reaching(way):
    limit, transfer = WAYS[way]
    with running_as(kinds()[0], limit, transfer=transfer) as stream:
        yield stream
        call("cudaDeviceReset")


@pytest.fixture
def mirrored():
    with reaching("mirrored") as stream:
        if not stream.device.maps_host:
            pytest.skip("this device's kernels cannot reach host memory")
        yield stream


@pytest.fixture(params=["mirrored", "staged"])
def without_waiting(request):
    """Each way in which a call returns before its results are in the host's memory."""
    with reaching(request.param):
        yield


def filled(count, value, kind="managed"):
    if kind == "registered":
        call("cudaHostRegister", cells := np.empty(count), 8 * count, 0)
    else:
        cells = (
            host_memory("cudaMallocManaged", count, 1) if kind == "managed" else host_memory("cudaMallocHost", count)
        )
    cells[:] = value
    return cells


def scale(handle, x):
    call("cublasDscal_v2", handle, len(x), TWO, x, x.strides[0] // 8)


def updates(handle, cells):
    """Each adds N to some cells, and gives their indices."""
    ones, index = uploaded(np.ones(N * N)), np.arange(len(cells))
    members = index[: 3 * 2 * N * N].reshape(3, 2 * N * N)[:, : N * (N + 3)].reshape(3, N, N + 3)[..., :N]
    product = 0, 0, N, N, N, ONE

    def matrix():
        call("cublasDgemm_v2", handle, *product, ones, N, ones, N, ONE, cells, N + 3)
        return members[0]

    def triangle():
        call("cublasDsyrk_v2", handle, UPPER, 0, N, N, ONE, ones, N, ONE, cells, N + 3)
        return members[0][np.tri(N, dtype=bool)]

    def falling_batch():
        last = cells[4 * N * N :]
        call("cublasDgemmStridedBatched", handle, *product, ones, N, 0, ones, N, 0, ONE, last, N + 3, -2 * N * N, 3)
        return members

    def listed_batch():
        inputs, outputs = uploaded(np.full(2, ones)), uploaded(cells.ctypes.data + 8 * members[::-2, 0, 0])
        call("cublasDgemmBatched", handle, *product, inputs, N, inputs, N, ONE, outputs, N + 3, 2)
        return members[::2]

    def backward_vectors():
        call("cublasDgemvStridedBatched", handle, 0, N, N, ONE, ones, N, 0, ones, 1, 0, ONE, cells, -3, 1, 2)
        return index[: 3 * N].reshape(N, 3)[:, :2]

    return matrix, triangle, falling_batch, listed_batch, backward_vectors


@pytest.mark.parametrize("kind", ["managed", "pinned", "registered"])
@pytest.mark.parametrize("way", WAYS)
def test_the_host_may_write_every_other_cell_meanwhile(way, kind, monkeypatch):
    """A call that waits has the host write just before its results come back."""
    with reaching(way), new_handle() as handle:
        cells, fetch = filled(6 * N * N, 0, kind), staging.fetch
        for update in updates(handle, cells):
            is_other = np.ones(len(cells), bool)
            is_other[update()] = False
            call("cudaDeviceSynchronize")
            cells[:], written = 1, [1]

            def write(is_other=is_other, written=written):
                cells[is_other] += 1
                written[0] += 1

            with monkeypatch.context() as patch:
                patch.setattr(staging, "fetch", lambda *arguments, write=write: (write(), fetch(*arguments)))
                for _ in range(3):
                    update()
                    write()
            call("cudaDeviceSynchronize")
            assert cells.tolist() == np.where(is_other, written[0], 1 + 3 * N).tolist(), update.__name__


def test_calls_on_a_mirror_are_replayed_and_leave_it_on_the_device(mirrored):
    x = filled(1000, 1)
    with new_handle() as handle:
        for _ in range(3):
            scale(handle, x)
        call("cudaDeviceSynchronize")
        with plans_made() as plans:
            for _ in range(4):
                scale(handle, x)
        assert not plans and mirrored.device.memory.mirrored and (x == 8).all()
    assert (x == 128).all()


def test_calls_are_replayed_before_a_first_wait_too(without_waiting):
    x = filled(1000, 1)
    with new_handle() as handle:
        for _ in range(3):
            scale(handle, x)
        with plans_made() as plans:
            for length in range(990, 994):
                scale(handle, x[:length])
    assert not plans and x.tolist() == [128] * 990 + [64, 32, 16] + [8] * 7


def test_a_mirrors_cells_outlast_a_fall_back(mirrored):
    x = filled(1000, 1)
    with new_handle() as handle:
        for _ in range(3):
            scale(handle, x)
        stop_mapping_host(mirrored)
        scale(handle, x)
    assert (x == 16).all()


def until_ready(*query):
    while (outcome := status(*query)) == NOT_READY:
        pass
    assert outcome == 0


def recorded(stream):
    call("cudaEventRecord", event := made("cudaEventCreate"), stream)
    return event


def through_another_stream(handle, stream):
    other = made("cudaStreamCreateWithFlags", NON_BLOCKING)
    call("cudaStreamWaitEvent", other, recorded(stream), 0)
    call("cudaStreamSynchronize", other)


NEWS = {
    "stream": lambda handle, stream: call("cudaStreamSynchronize", stream),
    "default stream": lambda handle, stream: call("cudaStreamSynchronize", 0),
    "stream query": lambda handle, stream: until_ready("cudaStreamQuery", stream),
    "event": lambda handle, stream: call("cudaEventSynchronize", recorded(stream)),
    "event query": lambda handle, stream: until_ready("cudaEventQuery", recorded(stream)),
    "another stream": through_another_stream,
}


def test_whatever_tells_the_host_brings_results_back_and_forgets_inputs(without_waiting):
    stream, there, cell = made("cudaStreamCreate"), uploaded(np.ones(8)), np.ones(1)
    x, y, pinned = filled(1000, 0), filled(1000, 0, "pinned"), filled(1, 0, "pinned")
    doomed = [made("cudaMalloc", 8) for _ in range(3)]
    spare = [made("cublasCreate_v2") for _ in range(3)]
    news = NEWS | {
        "result": lambda handle, _: call("cublasDdot_v2", handle, 8, there, 1, there, 1, cell),
        "download": lambda *_: downloaded(there, 1),
        "pinned download": lambda *_: call("cudaMemcpy", pinned, there, 8, TO_HOST),
        "upload": lambda *_: call("cudaMemcpy", there, ONE, 8, TO_DEVICE),
        "set": lambda *_: call("cublasSetVector", 1, 8, ONE, 1, there, 1),
        "free": lambda *_: call("cudaFree", doomed.pop()),
        "destroy": lambda *_: call("cublasDestroy_v2", spare.pop()),
    }
    with new_handle(stream) as handle:
        for name, tell in news.items():
            for value in 1, 2, 3:
                x[:], y[:] = value, 10 * value
                for _ in range(2):
                    call("cublasDaxpy_v2", handle, 1000, ONE, x, 1, y, 1)
                tell(handle, stream)
                assert (y == 12 * value).all(), name


def test_copies_and_fills_keep_their_place_among_calls(without_waiting):
    stream, x, there = made("cudaStreamCreate"), filled(1000, 1), made("cudaMalloc", 8000)
    with new_handle(stream) as handle:
        for _ in range(3):
            x[:] = 1
            scale(handle, x)
            call("cudaMemcpyAsync", there, x, 8000, TO_DEVICE, stream)
            scale(handle, x)
            call("cudaMemcpyAsync", x[500:], there, 4000, TO_HOST, stream)
            scale(handle, x)
            call("cudaMemsetAsync", x, 0, 800, stream)
            scale(handle, x)
            call("cudaStreamSynchronize", stream)
            assert x.tolist() == [0] * 100 + [16] * 400 + [8] * 500


def test_streams_share_an_array_cell_by_cell(without_waiting):
    x, streams = filled(3000, 1), [made("cudaStreamCreateWithFlags", NON_BLOCKING) for _ in range(2)]
    with new_handle(streams[0]) as first, new_handle(streams[1]) as second:
        for _ in range(3):
            scale(first, x[::3]), scale(second, x[1::3])
            x[2::3] += 1
        call("cudaStreamWaitEvent", streams[1], recorded(streams[0]), 0)
        scale(second, x[::3])
        call("cudaStreamDestroy", streams[0])
        scale(second, x[1::3])
    assert x.tolist() == [16, 16, 4] * 1000


def test_a_mirror_gives_way_to_the_programs_own_memory(mirrored):
    x, sizes = filled(1 << 20, 1), np.zeros(2, np.int64)
    with new_handle() as handle:
        scale(handle, x)
        assert mirrored.device.memory.mirrored
        call("cudaMemGetInfo", sizes, sizes[1:])
        made("cudaMalloc", sizes[0])
        assert not mirrored.device.memory.mirrored
        scale(handle, x)
    assert (x == 4).all()


def test_a_mirror_stays_while_a_call_that_names_it_is_planned(mirrored, monkeypatch):
    """Another thread may allocate while that call waits for the compiler."""
    x, reach, sizes = filled(1 << 12, 1), mirrors.reach, []

    def reach_and_run_short(*arguments):
        view = reach(*arguments)
        sizes.append(mirrored.device.memory.mirrored)
        allocations._drop_mirrors(mirrored)
        assert mirrored.device.memory.mirrored == sizes[-1]  # or a freed buffer would reach the driver
        return view

    monkeypatch.setattr(mirrors, "reach", reach_and_run_short)
    with new_handle() as handle:
        scale(handle, x)
    assert any(sizes) and (x == 2).all()


def test_memory_that_the_driver_will_not_pin_serves_all_the_same():
    with reaching("in place") as stream, new_handle() as handle:
        count = stream.device.memory.largest // 8 + 1024
        if not stream.device.shares_memory or count > 2 << 30:
            pytest.skip("it needs a CPU device whose buffers are small beside the host's memory")
        x = host_memory("cudaMallocHost", count)
        ends = x[:: count - 1]
        ends[:] = 3, 5
        call("cublasDscal_v2_64", handle, 2, TWO, x, count - 1)
        call("cudaMemcpy", x[-2:], uploaded(np.array([42.0])), 8, TO_HOST)
        assert (x[0], *x[-2:]) == (6, 42, 10)


@pytest.mark.parametrize("way", ["mirrored", "staged"])
def test_solvers_leave_padding_and_the_other_triangle_to_the_host(way):
    """All operands are parts of one array, and the host writes the rest of it while they are solved."""
    rng, n, ld = np.random.default_rng(1), 70, 73
    a, b = rng.uniform(-1, 1, (n, n)), rng.uniform(-1, 1, n)
    a = a + a.T + n * np.eye(n)
    with reaching(way):
        cells, solver = filled(2 * (n + 2) * ld, np.nan).reshape(2, n + 2, ld), made("cusolverDnCreate")
        (lu, cholesky), is_other = cells, np.ones(cells.shape, bool)
        is_other[:, :, :n], is_other[1, :n, :n] = False, ~np.tri(n, dtype=bool)
        pivots, info = lu[n + 1], cholesky[n + 1]
        for round in range(3):
            cells[:, :n, :n], cells[:, n, :n], cells[is_other] = a, b, np.nan
            call("cusolverDnDgetrf", solver, n, n, lu, ld, 0, pivots, info)
            call("cusolverDnDpotrf", solver, UPPER, n, cholesky, ld, 0, 0, info)
            cells[is_other] = round
            call("cusolverDnDgetrs", solver, 0, n, 1, lu, ld, pivots, lu[n], ld, info)
            call("cusolverDnDpotrs", solver, UPPER, n, 1, cholesky, ld, cholesky[n], ld, info)
            call("cudaDeviceSynchronize")
            np.testing.assert_allclose(cells[:, n, :n] @ a, [b, b], atol=1e-13)
            assert (cells[is_other] == round).all() and not info.view(np.int32)[0]
        call("cusolverDnDestroy", solver)
