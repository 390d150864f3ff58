"""Copies between host arrays and device buffers.

A large copy is cut into chunks, which several threads pass through pinned buffers that they keep.
"""

import ctypes
import mmap
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from clublas.core import library as core
from clublas.core.commands import Copy
from clublas.device import process
from clublas.device.device import Device
from clublas.integers import ceil_div
from clublas.memory.pinned import pinned_bytes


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


def is_mapped(address: int) -> bool:
    """Whether the process has memory there."""
    return not ctypes.CDLL(None).msync(ctypes.c_void_p(address - address % mmap.PAGESIZE), 1, 0)


def _copy_band(to: NDArray[Any], source: NDArray[Any], kl: int, ku: int) -> None:
    cols, rows = to.shape
    is_dense = kl >= rows - 1 and ku >= cols - 1
    np.copyto(to, source, where=is_dense or np.tri(cols, rows, kl, bool) & ~np.tri(cols, rows, -ku - 1, bool))


def copy_cells(copy: Copy) -> None:
    to, to_pitch, source, source_pitch, size, rows, cols, kl, ku = copy
    ends = (
        host_array(at, size, rows, cols, 1, pitch // size) for at, pitch in ((to, to_pitch), (source, source_pitch))
    )
    _copy_band(next(ends), next(ends), kl, ku)


def overhangs(buffer: cl.Buffer, pitch: int, height: int) -> bool:
    """NVIDIA's driver refuses lines that would not fit with a gap after the last, as a matrix's diagonal would not.
    That line then goes by itself."""
    return bool(height > 1 and pitch * height > buffer.size)


def transfer_lines(
    queue: cl.CommandQueue, buffer: cl.Buffer, offset: int, pitch: int, lines: NDArray[Any], upload: bool
) -> list[cl.Event]:
    """Starts a copy between lines `pitch` bytes apart in the buffer and the contiguous rows of `lines`."""
    cols, width = lines.shape[0], lines.shape[1] * lines.itemsize
    if overhangs(buffer, pitch, cols):
        parts = (offset, lines[:-1]), (offset + (cols - 1) * pitch, lines[-1:])
        return [event for at, part in parts for event in transfer_lines(queue, buffer, at, pitch, part, upload)]
    host_pitch = lines.strides[0]
    host = (
        lines
        if lines.flags.c_contiguous
        else host_array(lines.ctypes.data, 1, (cols - 1) * host_pitch + width, 1, 1, 0)
    )
    ends: tuple[Any, Any] = (buffer, host) if upload else (host, buffer)
    if cols == 1 or pitch == width == host_pitch:
        place: dict[str, Any] = {"dst_offset" if upload else "src_offset": offset}
    else:
        place = {
            "buffer_origin": (offset, 0),
            "host_origin": (0, 0),
            "region": (width, cols),
            "buffer_pitches": (pitch,),
            "host_pitches": (host_pitch,),
        }
    return [cl.enqueue_copy(queue, *ends, is_blocking=False, **place)]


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
        for event in transfer_lines(queue, self.buffer, self.offset, self.pitch, packed, upload):
            event.wait()

    def move(self, queue: cl.CommandQueue, upload: bool, pinned: NDArray[np.uint8] | None = None) -> None:
        host = self.host
        if pinned is None and host.flags.c_contiguous and (upload or not self.band):
            self.exchange(queue, host, upload)
            return
        packed = np.ndarray(host.shape, host.dtype, pinned)
        if upload:
            np.copyto(packed, host)
        self.exchange(queue, packed, upload)
        if not upload:
            _copy_band(host, packed, *self.band or host.shape[::-1])


class Copier:
    """Copies on queues of its own, while the stream's kernels go on. None of those may use the blocks' buffers."""

    def __init__(self, device: Device, queue: cl.CommandQueue) -> None:
        self._device, self._queue, self._chunk = device, queue, int(device.transfer["chunk"])
        self.threads = min(int(device.transfer["threads"]), len(process.job_cpus()))
        self._pool: ThreadPoolExecutor | None = None
        self._own = threading.local()

    def _chunk_size(self, total: int) -> int:
        """A chunk has a fixed cost, so they are as large as leaves each thread the same number."""
        threads = max(1, self.threads)
        count = ceil_div(total, threads * self._chunk) * threads
        return min(self._chunk, max(self._chunk // 4, total // count * 33 // 32))

    def copy(self, blocks: Sequence[Block], upload: bool) -> int:
        """Waits, and returns the bytes moved."""
        total = sum(block.host.nbytes for block in blocks)
        is_large = total > self._chunk // 2
        chunks = [chunk for block in blocks for chunk in block.chunks(self._chunk_size(total))] if is_large else blocks
        if not is_large or not self.threads or blocks[0].host.itemsize > self._chunk:
            with core.unlocked():
                for chunk in chunks:
                    chunk.move(self._queue, upload)
        else:
            waiting = iter(chunks)
            with process.starting_threads():
                self._pool = self._pool or ThreadPoolExecutor(self.threads, "clublas")
                workers = [self._pool.submit(self._work, waiting, upload) for _ in chunks[: self.threads]]
            with core.unlocked():
                for worker in wait(workers).done:
                    worker.result()
        return sum(chunk.host.nbytes for chunk in chunks)

    def _work(self, chunks: Iterator[Block], upload: bool) -> None:
        own = self._own
        if not hasattr(own, "pinned"):
            own.queue = cl.CommandQueue(self._device.context, self._device.opencl)
            own.pinned = pinned_bytes(own.queue, self._chunk)
        for chunk in chunks:
            chunk.move(own.queue, upload, own.pinned)
