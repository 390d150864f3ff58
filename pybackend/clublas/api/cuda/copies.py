"""Copies and fills in any kind of memory. The addresses say which way a copy goes."""

from typing import NamedTuple

import numpy as np

from clublas.api.cuda.operands import is_in_host_range, require_whole
from clublas.api.device_pointers import resolve
from clublas.api.perform import at_once
from clublas.core.commands import Wait
from clublas.errors import Failure, Status
from clublas.launchers import bytes_on_device
from clublas.launchers.bytes_on_device import Lines
from clublas.launchers.transfers import transfer
from clublas.memory.addresses import is_wide
from clublas.plans.plan import Plan
from clublas.memory.host_cells import Cells
from clublas.streams import peers


class End(NamedTuple):
    address: int
    pitch: int = 0  # bytes from one column to the next


class Shape(NamedTuple):
    size: int  # of an element, in bytes; pitches are multiples of it
    rows: int
    cols: int = 1

    def span(self, end: End) -> int:
        return (self.cols - 1) * end.pitch + self.rows * self.size

    def on_host(self, end: End) -> Cells:
        return Cells.whole(end.address, end.pitch, *self)


def _lines(plan: Plan, name: str, end: End, shape: Shape) -> Lines:
    return Lines(*resolve(plan, name, end.address, shape.span(end)), end.pitch)


def copy(plan: Plan, to: End, source: End, shape: Shape, is_async: bool = False) -> None:
    if not to.address or not source.address:
        raise Failure(Status.MAPPING_ERROR, f"the {'source' if to.address else 'destination'} is a null pointer")
    if any(_is_on_another_device(plan, end.address) for end in (to, source)):
        _through_the_host(plan, to, source, shape)
    elif is_wide(to.address) and is_wide(source.address):
        ends = _lines(plan, "the destination", to, shape), _lines(plan, "the source", source, shape)
        bytes_on_device.copy(plan, *ends, shape.rows * shape.size, shape.cols)
    elif is_wide(to.address):
        transfer(plan, shape.on_host(source), *_lines(plan, "the destination", to, shape), True, is_async)
    elif is_wide(source.address):
        transfer(plan, shape.on_host(to), *_lines(plan, "the source", source, shape), False, is_async)
    else:
        _ = plan.stream
        plan.commands += Wait(), shape.on_host(source).copy(to.address, to.pitch, upload=True)


def _is_on_another_device(plan: Plan, address: int) -> bool:
    if not is_wide(address) or plan.device.addresses.could_own(address):
        return False
    plan.decline()
    return peers.owner_of(address) is not None


def _through_the_host(plan: Plan, to: End, source: End, shape: Shape) -> None:
    passing = np.empty(shape.size * shape.rows * shape.cols, np.uint8)
    middle = End(passing.ctypes.data, shape.size * shape.rows)
    plan.stream.finish()
    with at_once(peers.owner_of(source.address) or plan.stream) as first:
        copy(first, middle, source, shape)
    with at_once(peers.owner_of(to.address) or plan.stream) as second:
        copy(second, to, middle, shape)


def fetched(plan: Plan, address: int, size: int) -> bytes:
    """Once the stream's earlier calls are done."""
    plan.decline()
    content = np.empty(size, np.uint8)
    with at_once(plan.stream) as other:
        copy(other, End(content.ctypes.data), End(address), Shape(1, size))
    return content.tobytes()


def fill(plan: Plan, to: End, shape: Shape, value: int) -> None:
    """With `value`, in elements of 1 or 4 bytes."""
    if is_in_host_range(plan, to.address):
        require_whole("the destination", to.address, shape.span(to))
        plan.stream.finish()
        shape.on_host(to).array()[...] = value % (1 << 8 * shape.size)
    elif _is_on_another_device(plan, to.address):
        plan.stream.finish()
        with at_once(peers.owner_of(to.address) or plan.stream) as other:
            fill(other, to, shape, value)
    else:
        pattern = value if shape.size == 4 else (value & 0xFF) * 0x01010101
        lines = _lines(plan, "the destination", to, shape)
        bytes_on_device.fill(plan, lines, shape.rows * shape.size, shape.cols, pattern)
