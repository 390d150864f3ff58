"""Device copies of host views: tightly packed, in the orientation that the host has them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from clublas.core.commands import Copy
from clublas.integers import lesser, rounded
from clublas.plans.plan import Plan
from clublas.streams.transfer import Block, host_array
from clublas.streams.waiting import wait
from clublas.view import View


class Cells(NamedTuple):
    """In host memory: those (i, j) of a matrix of `size`-byte elements with -ku <= i - j <= kl."""

    address: int
    pitch: int  # bytes from one column to the next
    size: int
    rows: int
    cols: int
    kl: int
    ku: int

    @staticmethod
    def whole(address: int, pitch: int, size: int, rows: int, cols: int) -> "Cells":
        return Cells(address, pitch, size, rows, cols, rows, cols)

    def copy(self, address: int, pitch: int, upload: bool) -> Copy:
        """To or from pinned memory."""
        return Copy(address, pitch, *self) if upload else Copy(*self[:2], address, pitch, *self[2:])

    def array(self) -> Any:
        return host_array(self.address, self.size, self.rows, self.cols, 1, self.pitch // self.size)

    def block(self, buffer: Any, offset: int, pitch: int) -> Block:
        is_dense = self.kl >= self.rows - 1 and self.ku >= self.cols - 1
        return Block(self.array(), buffer, offset, pitch, None if is_dense else (self.kl, self.ku))


class Packing(NamedTuple):
    """An operand's cells on the host, and its view once their columns are `pitch` bytes apart from offset 0."""

    cells: Cells
    pitch: int
    view: View

    @property
    def size(self) -> int:
        return self.pitch * self.cells.cols

    def into(self, buffer: Any) -> tuple[View, Block]:
        return self.view.placed(buffer, 0), self.cells.block(buffer, 0, self.pitch)


def packed_matrix(view: View, address: int) -> Packing:
    """Columns start 16-byte aligned, for GEMM's wide copies, unless they are too short to be worth the gaps."""
    stored, size = view if view.by_columns else view.T, view.precision.size
    ld = rounded(stored.rows, 16 // size) if stored.rows > 16 else stored.rows
    cells = Cells(address + stored.offset * size, stored.cs * size, size, *stored[1:3], stored.kl, stored.ku)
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


def copy_meanwhile(plan: Plan, blocks: Sequence[Block], upload: bool) -> None:
    """Copies, and waits, while queued kernels go on. None of them may use the blocks' buffers."""
    plan.wrote_host |= not upload
    plan.bytes_moved += plan.stream.copier.copy(blocks, upload)


def start(plan: Plan) -> Any:
    """Sends the commands so far on their way, and returns an event for their end."""
    plan.run()
    return plan.stream.mark()


def fetch(plan: Plan, blocks: Sequence[Block]) -> None:
    """Copies to the host once the commands so far are done."""
    wait(start(plan))
    copy_meanwhile(plan, blocks, upload=False)
