"""Device copies of host views: tightly packed, in the orientation that the host has them."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any, NamedTuple

from clublas.core.commands import Stage, Wait
from clublas.core.format import SIZES
from clublas.integers import greater, lesser, rounded
from clublas.memory.host_cells import Cells
from clublas.plans.plan import HEADER, Plan
from clublas.streams.waiting import wait
from clublas.view import View

SMALLEST_CHUNK = 512 << 10  # bytes; each costs the driver some microseconds
CHUNKS = 8  # of a copy, if they are no smaller than that: the first and the last overlap nothing


class Block(NamedTuple):
    """Host cells and their place in a buffer, where their columns are `pitch` bytes apart. No other is touched."""

    cells: Cells
    buffer: Any
    offset: int
    pitch: int


class Packing(NamedTuple):
    """An operand's cells on the host, and its view once their columns are `pitch` bytes apart from offset 0."""

    cells: Cells
    pitch: int
    view: View

    @property
    def size(self) -> int:
        return self.pitch * self.cells.cols

    def into(self, buffer: Any) -> tuple[View, Block]:
        return self.view.placed(buffer, 0), Block(self.cells, buffer, 0, self.pitch)


def packed_matrix(view: View, address: int) -> Packing:
    """Columns start 16-byte aligned, for GEMM's wide copies, unless they are too short to be worth the gaps."""
    stored, size = view if view.by_columns else view.T, view.precision.size
    ld = rounded(stored.rows, 16 // size) if stored.rows > 16 else stored.rows
    cells = Cells(address + stored.offset * size, size, stored.cs * size, size, *stored[1:3], stored.kl, stored.ku)
    copy = stored._replace(offset=0, cs=ld)
    return Packing(cells, ld * size, copy if stored is view else copy.T)


def packed_band(view: View, address: int) -> Packing:
    stored, size = view if view.by_columns and view.offset == view.ku else view.T, view.precision.size
    height, cols = view.kl + view.ku + 1, lesser(stored.cols, stored.rows + stored.ku)
    copy = stored._replace(cs=height - 1)
    cells = Cells.whole(address, (stored.cs + 1) * size, size, height, cols)
    return Packing(cells, height * size, copy if stored is view else copy.T)


def packed_run(view: View, address: int, count: int) -> Packing:
    """Of an operand that is `count` adjacent elements already."""
    size = view.precision.size
    return Packing(Cells.whole(address, 0, size, count, 1), count * size, view)


def packed_vector(view: View, address: int) -> Packing:
    if view.rs == 1 or view.rs == 0:
        return packed_run(view, address, view.rows if view.rs else 1)
    size = view.precision.size
    cells = Cells.whole(address + view.offset * size, view.rs * size, size, 1, view.rows)
    return Packing(cells, size, view._replace(offset=0, rs=1))


def stage(plan: Plan, blocks: Sequence[Block], upload: bool) -> None:
    """Adds copies that do not wait for queued kernels, none of which may use the blocks' buffers."""
    limits, total = plan.device.transfer, sum(block.cells.bytes for block in blocks)
    chunk = lesser(limits["chunk"], rounded(greater(total // CHUNKS, SMALLEST_CHUNK), HEADER))
    ring = None
    for cells, *place in blocks:
        is_whole = cells.step == cells.size and cells.kl >= cells.rows - 1 and cells.ku >= cells.cols - 1
        if is_whole:  # so an element may be larger than a chunk
            cells = Cells.whole(cells.address, cells.pitch, 1, cells.rows * cells.size, cells.cols)
        if is_whole and not limits["threads"] and cells.pitch >= 0:
            plan.commands.append(Stage(upload, *place, 0, 0, *cells))
            continue
        ring = plan.pinned(SIZES["RING"] * chunk) if ring is None else ring
        plan.commands.append(Stage(upload, *place, ring, chunk, *cells))
    plan.bytes_moved += total


def copy_meanwhile(plan: Plan, blocks: Sequence[Block], upload: bool) -> None:
    """Copies now, and waits, while queued kernels go on."""
    plan.wrote_host |= not upload
    with closing(Plan(plan.handle)) as copies:
        stage(copies, blocks, upload)
        plan.bytes_moved += copies.run().bytes_moved
        copies.conclude(must_finish=False)


def start(plan: Plan) -> Any:
    """Sends the commands so far on their way, and returns an event for their end."""
    plan.run()
    return plan.stream.mark()


def fetch(plan: Plan, blocks: Sequence[Block]) -> None:
    """Copies to the host once the commands so far are done."""
    plan.commands.append(Wait())
    plan.run()
    copy_meanwhile(plan, blocks, upload=False)


class Transit:
    """A whole matrix that arrives by columns and leaves by rows, while the device works on it."""

    def __init__(self, plan: Plan, block: Block) -> None:
        self._plan, self._block = plan, block
        self._arrived = self._released = 0
        self._leaving: list[tuple[Any, Block]] = []  # each with the event after which it may

    def _part(self, top: int, left: int, rows: int, cols: int) -> Block:
        cells, buffer, offset, pitch = self._block
        address = cells.address + top * cells.step + left * cells.pitch
        part = cells._replace(address=address, rows=rows, cols=cols, kl=rows, ku=cols)
        return Block(part, buffer, offset + top * cells.size + left * pitch, pitch)

    def need_columns(self, end: int) -> None:
        if end > self._arrived:
            start(self._plan)
            columns = self._part(0, self._arrived, self._block.cells.rows, end - self._arrived)
            copy_meanwhile(self._plan, [columns], upload=True)
            self._arrived = end

    def release_rows(self, end: int) -> None:
        """No later command writes those before `end`."""
        rows = self._part(self._released, 0, end - self._released, self._block.cells.cols)
        self._leaving.append((start(self._plan), rows))
        self._released = end

    def send_home(self, spared: int = 0) -> None:
        """Starts the commands so far, and meanwhile copies what was released, but for the latest so many times."""
        start(self._plan)
        while len(self._leaving) > spared:
            event, rows = self._leaving.pop(0)
            wait(event)
            copy_meanwhile(self._plan, [rows], upload=False)
