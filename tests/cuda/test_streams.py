"""The order of work between streams. A slow product comes first, so a call that did not wait would overtake it."""

from contextlib import contextmanager
from functools import cache
from threading import Thread
from unittest import mock

import numpy as np
import pyopencl as cl
import pytest

from clublas.streams import peers
from clublas.streams.stream import Stream
from support.cuda import TO_DEVICE, TO_HOST, call, downloaded, host_memory, made, new_handle, status, uploaded
from support.libraries import kinds, plans_made, running_as

N, NOT_READY, NON_BLOCKING = 400 if "cpu" in kinds() else 3000, 600, 1
ONE, ZERO = np.ones(1), np.zeros(1)


@pytest.fixture(autouse=True)
def device():
    with running_as(kinds()[0]) as stream:
        yield stream
        call("cudaDeviceReset")


@contextmanager
def worker(stream):
    """Gives a function that slowly makes every element of C equal to N times a factor, and C."""
    ones, c = uploaded(np.ones(N * N)), uploaded(np.full(N * N, np.nan))

    def work(factor):
        call("cublasDgemm_v2", handle, 0, 0, N, N, N, np.array([factor], float), ones, N, ones, N, ZERO, c, N)

    with new_handle(stream) as handle:
        yield work, c + 8 * (N * N - 1)


def fetch(cell, stream):
    pinned = host_memory("cudaMallocHost", 1)
    return lambda: (
        call("cudaMemcpyAsync", pinned, cell, 8, TO_HOST, stream),
        call("cudaStreamSynchronize", stream),
        pinned[0],
    )[-1]


@pytest.mark.parametrize("first_is_default", [False, True])
def test_a_stream_takes_turns_with_the_default_one(first_is_default):
    """The first rounds run in Python, and the later ones are replayed."""
    stream = made("cudaStreamCreate")
    first, second = (0, stream) if first_is_default else (stream, 0)
    with worker(first) as (work, cell):
        read = fetch(cell, second)
        for factor in range(2, 7):
            work(factor)
            assert read() == factor * N


@pytest.mark.parametrize("names", [("cublasCreate_v2", "cublasDestroy_v2"), ("cusolverDnCreate", "cusolverDnDestroy")])
@pytest.mark.parametrize("flags", [0, NON_BLOCKING])
def test_destroying_a_handle_waits_for_every_stream_of_its_device(names, flags):
    stream, pinned = made("cudaStreamCreateWithFlags", flags), host_memory("cudaMallocHost", 1)
    with worker(stream) as (work, cell):
        call("cudaDeviceSynchronize")
        for factor in range(2, 5):
            handle = made(names[0])
            work(factor)
            call("cudaMemcpyAsync", pinned, cell, 8, TO_HOST, stream)
            call(names[1], handle)
            assert pinned[0] == factor * N


def test_every_stream_follows_the_default_ones_latest_call():
    streams = [made("cudaStreamCreate") for _ in range(3)]
    cells = host_memory("cudaMallocHost", len(streams))
    with worker(0) as (work, cell):
        for factor in range(2, 7):
            work(factor)
            for i, stream in list(enumerate(streams))[:: (-1) ** factor]:
                call("cudaMemcpyAsync", cells[i:], cell, 8, TO_HOST, stream)
            call("cudaStreamSynchronize", streams[0])
            assert cells[0] == factor * N
        call("cudaDeviceSynchronize")
        assert (cells == factor * N).all()


def test_two_streams_are_ordered_by_a_call_on_the_default_one_between_them():
    first, second, scratch = made("cudaStreamCreate"), made("cudaStreamCreate"), made("cudaMalloc", 8)
    with worker(first) as (work, cell):
        read = fetch(cell, second)
        for factor in range(2, 6):
            work(factor)
            call("cudaMemset", scratch, 0, 8)
            assert read() == factor * N


def test_a_short_call_that_is_held_back_still_comes_first():
    stream, x = made("cudaStreamCreate"), uploaded(np.ones(5))
    with new_handle(stream) as handle:
        for round in range(1, 20):
            call("cublasDscal_v2", handle, 5, np.array([2.0]), x, 1)
            assert downloaded(x, 5).tolist() == [2.0**round] * 5


@pytest.mark.parametrize("flags", [0, 2], ids=["timed", "untimed"])
def test_a_stream_waits_for_an_event(flags):
    first, second = (made("cudaStreamCreateWithFlags", NON_BLOCKING) for _ in range(2))
    event = made("cudaEventCreateWithFlags", flags)
    with worker(first) as (work, cell):
        call("cudaDeviceSynchronize")
        read = fetch(cell, second)
        for factor in range(2, 6):
            work(factor)
            call("cudaEventRecord", event, first)
            call("cudaStreamWaitEvent", second, event, 0)
            assert read() == factor * N


@pytest.mark.parametrize("waiter", ["cudaDeviceSynchronize", "cudaStreamSynchronize", "cudaStreamQuery", "cudaFree"])
def test_waits_cover_another_streams_copy(waiter):
    stream, pinned = made("cudaStreamCreate"), host_memory("cudaMallocHost", 1)
    with worker(stream) as (work, cell):
        for factor in range(2, 5):
            argument = made("cudaMalloc", 8) if waiter == "cudaFree" else 0
            work(factor)
            call("cudaMemcpyAsync", pinned, cell, 8, TO_HOST, stream)
            while (outcome := status(waiter, argument)) == NOT_READY:
                pass
            assert (outcome, pinned[0], status("cudaStreamQuery", stream)) == (0, factor * N, 0)


def test_an_async_upload_reads_pinned_memory_in_its_turn():
    stream, pinned, copy = made("cudaStreamCreate"), host_memory("cudaMallocHost", 1), made("cudaMalloc", 8)
    with worker(stream) as (work, cell):
        for factor in range(2, 6):
            work(factor)
            call("cublasGetVectorAsync", 1, 8, cell, 1, pinned, 1, stream)
            call("cudaMemcpyAsync", copy, pinned, 8, TO_DEVICE, stream)
            assert downloaded(copy, 1) == factor * N


@pytest.mark.parametrize("count", [1, 100_000])
def test_a_non_blocking_stream_sees_an_upload_that_has_returned(count):
    x, back = made("cudaMalloc", 8 * count), np.full(1, np.nan)
    with worker(0) as (work, _):
        for _ in range(2):  # leaves a plan that does not wait
            call("cudaMemcpy", x, np.zeros(count), 8 * count, TO_DEVICE)
        stream = made("cudaStreamCreateWithFlags", NON_BLOCKING)
        for factor in range(2, 6):
            work(factor)
            call("cudaMemcpy", x, np.full(count, float(factor)), 8 * count, TO_DEVICE)
            call("cudaMemcpyAsync", back, x, 8, TO_HOST, stream)
            call("cudaStreamSynchronize", stream)
            assert back[0] == factor


def test_an_upload_that_has_returned_has_waited_for_earlier_copies():
    pinned, x = host_memory("cudaMallocHost", 1), made("cudaMalloc", 8)
    with worker(0) as (work, cell):
        for factor in range(2, 6):
            work(factor)
            call("cudaMemcpyAsync", pinned, cell, 8, TO_HOST, 0)
            call("cublasSetVector", 1, 8, ONE, 1, x, 1)
            assert pinned[0] == factor * N


def test_events_tell_the_time_between_them():
    events = [made("cudaEventCreate") for _ in range(3)]
    with worker(0) as (work, _):
        for event in events:
            call("cudaEventRecord", event, 0)
            work(2)
        call("cudaEventSynchronize", events[-1])
    first, second, both, back = (
        made("cudaEventElapsedTime", events[i], events[j], dtype=np.float32)
        for i, j in ((0, 1), (1, 2), (0, 2), (1, 0))
    )
    assert first > 0 and second > 0 and back == -first and both == pytest.approx(first + second, rel=1e-5)


def test_a_new_stream_replays_what_another_has_planned():
    x = uploaded(np.ones(5))
    for round in range(3):
        stream = made("cudaStreamCreate")
        with new_handle(stream) as handle, plans_made() as plans:
            call("cublasDscal_v2", handle, 5, np.array([2.0]), x, 1)
        assert len(plans) == (round == 0)
        call("cudaStreamDestroy", stream)
        assert status("cudaStreamSynchronize", stream) == 400
    assert downloaded(x, 5).tolist() == [8] * 5


@pytest.mark.parametrize("is_default", [False, True])
def test_a_stream_is_idle_after_any_call_that_waited(is_default):
    """It must be known: on a busy GPU, a new marker passes too late."""
    stream = 0 if is_default else made("cudaStreamCreate")
    with worker(stream) as (work, cell):
        for factor in range(2, 6):
            work(factor)
            assert downloaded(cell, 1) == factor * N
            with mock.patch.object(Stream, "mark", side_effect=AssertionError):
                assert status("cudaStreamQuery", stream) == 0


def test_waits_are_replayed_until_a_non_blocking_stream_needs_more():
    pinned = host_memory("cudaMallocHost", 1)
    for _ in range(2):
        with plans_made() as plans:
            call("cudaDeviceSynchronize")
            call("cudaStreamSynchronize", 0)
    assert not plans
    stream = made("cudaStreamCreateWithFlags", NON_BLOCKING)
    with worker(stream) as (work, cell):
        for factor in range(2, 5):
            work(factor)
            call("cudaMemcpyAsync", pinned, cell, 8, TO_HOST, stream)
            call("cudaDeviceSynchronize")
            assert pinned[0] == factor * N


@pytest.mark.parametrize("count", [1, 100_000])
@pytest.mark.parametrize("name", ["cudaMemcpy", "cudaMemcpy2D", "cublasSetVector", "cublasSetMatrix", "cudaFree"])
@pytest.mark.parametrize("witness", ["cudaEventQuery", "cudaStreamQuery"])
def test_a_query_succeeds_after_any_call_that_waits_in_cuda(witness, name, count):
    event, size = made("cudaEventCreate") if witness == "cudaEventQuery" else 0, 8 * count
    with worker(0) as (work, _):
        for x in [made("cudaMalloc", size) for _ in range(3)]:
            arguments = {
                "cudaMemcpy": (x, np.ones(count), size, TO_DEVICE),
                "cudaMemcpy2D": (x, 8, np.ones(2 * count), 16, 8, count, TO_DEVICE),
                "cublasSetVector": (count, 8, np.ones(count), 1, x, 1),
                "cublasSetMatrix": (1, count, 8, np.ones(count), 1, x, 1),
                "cudaFree": (x,),
            }
            work(2)
            if event:
                call("cudaEventRecord", event, 0)
            call(name, *arguments[name])
            assert status(witness, event) == 0


def test_freeing_asks_the_driver_nothing_when_every_stream_is_idle(device):
    stream, cells = made("cudaStreamCreate"), [made("cudaMalloc", 8) for _ in range(3)]
    with worker(stream) as (work, cell):
        work(2)
        assert downloaded(cell, 1) == 2 * N
        for address in cells:
            call("cudaFree", address)
        assert not device.shared.end


@contextmanager
def held_back(stream):
    """Its work cannot begin until the function that this gives is called."""
    gate = cl.UserEvent(stream.device.context)
    cl.enqueue_barrier(stream.queue, [gate])
    begin = cache(lambda: gate.set_status(cl.command_execution_status.COMPLETE))
    try:
        yield begin
    finally:
        begin()


@pytest.mark.parametrize("flags", [0, NON_BLOCKING])
def test_a_destroyed_stream_finishes_its_work_in_its_own_time(flags):
    stream, event = made("cudaStreamCreateWithFlags", flags), made("cudaEventCreateWithFlags", 2)
    source, pinned = uploaded(ONE), host_memory("cudaMallocHost", 1)
    pinned[0] = 0
    with held_back(peers.handle_of(stream).stream):
        call("cudaMemcpyAsync", pinned, source, 8, TO_HOST, stream)
        call("cudaEventRecord", event, stream)
        call("cudaStreamDestroy", stream)
        assert (status("cudaEventQuery", event), pinned[0]) == (NOT_READY, 0)
        assert status("cudaStreamQuery", 0) == (0 if flags else NOT_READY)
    call("cudaDeviceSynchronize") if flags else downloaded(source, 1)
    assert pinned[0] == 1


@pytest.mark.parametrize("is_default", [False, True])
def test_polling_a_stream_is_replayed(is_default):
    stream, source = 0 if is_default else made("cudaStreamCreate"), uploaded(ONE)
    pinned = host_memory("cudaMallocHost", 1)
    for _ in range(2):
        pinned[0] = 0
        with held_back(peers.handle_of(stream).stream) as begin:
            call("cudaMemcpyAsync", pinned, source, 8, TO_HOST, stream)
            assert status("cudaStreamQuery", stream) == NOT_READY
            with plans_made() as plans:
                assert [status("cudaStreamQuery", stream) for _ in range(3)] == [NOT_READY] * 3
                begin()
                while status("cudaStreamQuery", stream) == NOT_READY:
                    pass
                assert (status("cudaStreamQuery", stream), pinned[0]) == (0, 1)
    assert not plans


def test_events_do_not_pile_up_ahead_of_a_busy_device(device):
    """The program is held up until the device moves."""
    event, done, total = made("cudaEventCreateWithFlags", 2), [], 3000
    recorder = Thread(target=lambda: [done.append(status("cudaEventRecord", event, 0)) for _ in range(total)])
    with held_back(device):
        recorder.start()
        recorder.join(0.5)
        assert len(done) < total // 2
    recorder.join()
    assert done == [0] * total
