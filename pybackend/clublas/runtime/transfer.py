"""Copies between host arrays and device buffers.

A large copy is cut into chunks, which several threads pass through pinned buffers that they keep.
"""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from clublas.runtime import process
from clublas.runtime.lane import Lane


def host_array(address: int, size: int, rows: int, cols: int, step: int, ld: int) -> NDArray[Any]:
    """The program's memory as an array indexed [column, row], of `size`-byte elements. Spacings count elements."""
    interface = {
        "version": 3,
        "data": (address, False),
        "typestr": f"<u{size}" if size in (1, 2, 4, 8) else f"|V{size}",
        "shape": (cols, rows),
        "strides": (ld * size, step * size),
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface))


def pinned_bytes(queue: cl.CommandQueue, size: int) -> NDArray[np.uint8]:
    """Host memory that the device can reach directly. The array keeps its buffer."""
    buffer = cl.Buffer(queue.context, cl.mem_flags.ALLOC_HOST_PTR, size)
    access: Any = cl.map_flags.READ | cl.map_flags.WRITE
    array: NDArray[np.uint8] = cl.enqueue_map_buffer(queue, buffer, access, 0, (size,), np.dtype(np.uint8))[0]
    return array


class Block(NamedTuple):
    """A host array and its place in a buffer, where its columns are `pitch` bytes apart.

    With a `band` (kl, ku), no host cell outside it is written, and few are read.
    """

    host: NDArray[Any]
    buffer: cl.Buffer
    offset: int
    pitch: int
    band: tuple[int, int] | None = None

    def part(self, left: int, right: int, top: int, bottom: int) -> "Block":
        band = self.band and (self.band[0] - top + left, self.band[1] + top - left)
        offset = self.offset + left * self.pitch + top * self.host.itemsize
        return Block(self.host[left:right, top:bottom], self.buffer, offset, self.pitch, band)

    def chunks(self, size: int) -> Iterator["Block"]:
        cols, rows = self.host.shape
        height = min(rows, max(1, size // self.host.itemsize))
        width = max(1, size // (height * self.host.itemsize))
        kl, ku = self.band or (rows, cols)
        for left in range(0, cols, width):
            end = min(rows, left + width + kl)
            for top in range(max(0, left - ku), end, height):
                yield self.part(left, left + width, top, min(end, top + height))

    def exchange(self, queue: cl.CommandQueue, packed: NDArray[Any], upload: bool) -> None:
        """Copies between the buffer and `packed`, a contiguous array of the host array's shape, and waits."""
        cols, width = packed.shape[0], packed.shape[1] * packed.itemsize
        ends: tuple[Any, Any] = (self.buffer, packed) if upload else (packed, self.buffer)
        if cols == 1 or self.pitch == width:
            place: dict[str, Any] = {"dst_offset" if upload else "src_offset": self.offset}
        else:
            place = {
                "buffer_origin": (self.offset, 0),
                "host_origin": (0, 0),
                "region": (width, cols),
                "buffer_pitches": (self.pitch,),
                "host_pitches": (width,),
            }
        cl.enqueue_copy(queue, *ends, is_blocking=True, **place).wait()

    def move(self, queue: cl.CommandQueue, upload: bool, pinned: NDArray[np.uint8] | None = None) -> None:
        host = self.host
        if pinned is None and host.flags.c_contiguous and (upload or not self.band):
            self.exchange(queue, host, upload)
            return
        packed = np.ndarray(host.shape, host.dtype, pinned)
        if upload:
            np.copyto(packed, host)
        self.exchange(queue, packed, upload)
        if upload:
            return
        if self.band:
            cols, rows = host.shape
            kl, ku = self.band
            np.copyto(host, packed, where=np.tri(cols, rows, kl, bool) & ~np.tri(cols, rows, -ku - 1, bool))
        else:
            np.copyto(host, packed)


class Mover:
    def __init__(self, lane: Lane) -> None:
        parameters = lane.programs.tuning["transfer"]["s"]
        self._lane, self._chunk = lane, int(parameters["chunk"])
        self._threads = min(int(parameters["threads"]), len(process.job_cpus()))
        self._pool: ThreadPoolExecutor | None = None
        self._own = threading.local()
        self.side_queue = cl.CommandQueue(lane.programs.context, lane.programs.device)
        self.bytes_moved = 0
        self.wrote_host = False

    def copy(self, block: Block, upload: bool) -> None:
        """Copies after everything that is queued, and waits."""
        if block.host.nbytes > self._chunk // 2 or not upload:
            self._lane.finish()
        self._run([block], upload, self._lane.queue)

    def copy_meanwhile(self, *blocks: Block, upload: bool) -> None:
        """Copies, and waits, while queued kernels go on. None of them may use the blocks' buffers."""
        self._run(blocks, upload, self.side_queue)

    def _chunk_size(self, total: int) -> int:
        """A chunk has a fixed cost, so they are as large as leaves each thread the same number."""
        threads = max(1, self._threads)
        count = -(-total // (threads * self._chunk)) * threads
        return min(self._chunk, max(self._chunk // 4, total // count * 33 // 32))

    def _run(self, blocks: Sequence[Block], upload: bool, queue: cl.CommandQueue) -> None:
        self.wrote_host |= not upload
        total = sum(block.host.nbytes for block in blocks)
        is_large = total > self._chunk // 2
        chunks = [chunk for block in blocks for chunk in block.chunks(self._chunk_size(total))] if is_large else blocks
        self.bytes_moved += sum(chunk.host.nbytes for chunk in chunks)
        if not is_large or not self._threads or blocks[0].host.itemsize > self._chunk:
            for chunk in chunks:
                chunk.move(queue, upload)
            return
        waiting = iter(chunks)
        with process.starting_threads():
            self._pool = self._pool or ThreadPoolExecutor(self._threads, "clublas")
            workers = [self._pool.submit(self._work, waiting, upload) for _ in range(min(self._threads, len(chunks)))]
        for worker in wait(workers).done:
            worker.result()

    def _work(self, chunks: Iterator[Block], upload: bool) -> None:
        own, programs = self._own, self._lane.programs
        if not hasattr(own, "pinned"):
            own.queue = cl.CommandQueue(programs.context, programs.device)
            own.pinned = pinned_bytes(own.queue, self._chunk)
        for chunk in chunks:
            chunk.move(own.queue, upload, own.pinned)
