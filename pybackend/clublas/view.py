"""One operand type for every storage scheme, and for vectors."""

from typing import TYPE_CHECKING, Any, NamedTuple

from clublas.integers import is_equal, lesser
from clublas.precision import Precision

if TYPE_CHECKING:
    from clublas.plans.plan import Plan

CONJUGATE, UNIT, SYMMETRIC, HERMITIAN = 1, 2, 4, 8
MIRRORED = SYMMETRIC | HERMITIAN
KERNEL_FIELDS = 11


class HostAddress(int):
    """Of a large host array, which passes through the device in tiles."""


class View(NamedTuple):
    """Element (i, j) is stored at offset + i rs + j cs + (qr i(i+1) + qc j(j+1)) / 2, where -ku <= i - j <= kl.

    Outside that band it is zero or, in a mirrored view, comes from (j, i). A vector is one column.
    The first KERNEL_FIELDS fields are the View of kernels/common/common.fypp.
    """

    offset: int
    rows: int
    cols: int
    rs: int
    cs: int
    qr: int
    qc: int
    kl: int
    ku: int
    flags: int
    stride: int  # from one matrix of a batch to the next
    precision: Precision
    plan: "Plan"
    data: Any  # a buffer (fortran_iface/core/plan.h), or a HostAddress
    batch: int = 1
    offsets: Any = None  # where each member of a listed batch starts, in place of a stride

    @property
    def T(self) -> "View":
        offset, rows, cols, rs, cs, qr, qc, kl, ku = self[:9]
        return _new(View, (offset, cols, rows, cs, rs, qc, qr, ku, kl, *self[9:]))

    @property
    def conjugate(self) -> "View":
        return self.with_flags(self.flags ^ CONJUGATE) if self.precision.is_complex else self

    @property
    def adjoint(self) -> "View":
        return self.T.conjugate

    @property
    def reversed(self) -> "View":
        """Rows in reverse order, and columns too: an upper triangle becomes a lower one."""
        return self.upside_down.T.upside_down.T._replace(kl=self.ku, ku=self.kl)

    @property
    def upside_down(self) -> "View":
        """Rows in reverse order. For views without structure."""
        return self._replace(offset=self.address(self.rows - 1, 0), rs=-self.rs - self.qr * self.rows)

    @property
    def unused(self) -> "View":
        """For a kernel that never touches its buffer. A launch pays for every buffer that it names."""
        return self._replace(data=None)

    @property
    def is_empty(self) -> bool:
        return not (self.rows and self.cols and self.batch)

    @property
    def is_lower(self) -> bool:
        return self.ku == 0

    @property
    def is_dense(self) -> bool:
        return self.kl >= self.rows - 1 and self.ku >= self.cols - 1

    @property
    def by_columns(self) -> bool:
        """Whether a column's elements are adjacent in memory. If not, a row's are, or the view is a vector."""
        return self.rs == 1 and not self.qr

    @property
    def on_host(self) -> bool:
        return type(self.data) is HostAddress

    def with_flags(self, flags: int) -> "View":
        return _new(View, (*self[:9], flags, *self[10:]))

    def placed(self, data: Any, start: int) -> "View":
        """The same operand, beginning `start` elements into `data`."""
        return _new(View, (self.offset + start, *self[1:13], data, *self[14:]))

    def address(self, i: int, j: int) -> int:
        return self.offset + i * self.rs + j * self.cs + (self.qr * i * (i + 1) + self.qc * j * (j + 1)) // 2

    def block(self, i: int, j: int, rows: int, cols: int) -> "View":
        """The rows x cols block at (i, j). Off the diagonal it is a plain piece of the stored band."""
        _, _, _, rs, cs, qr, qc, kl, ku, flags = self[:10]
        place = (self.address(i, j), rows, cols, rs + qr * i, cs + qc * j, qr, qc, kl - i + j, ku + i - j)
        return _new(View, (*place, flags & (CONJUGATE | -is_equal(i, j)), *self[10:]))

    def row_range(self, start: int, count: int) -> "View":
        return self.block(start, 0, count, self.cols)

    def col_range(self, start: int, count: int) -> "View":
        return self.block(0, start, self.rows, count)

    def members(self, first: int, count: int) -> "View":
        return self._replace(offset=self.offset + first * self.stride, batch=count)

    def split(self, at: int) -> tuple["View", "View", "View", int, int]:
        """A structured square cut at `at`: both diagonal blocks, the stored part between them, and its (i, j)."""
        rest = self.rows - at
        reach = self.kl if self.is_lower else self.ku
        before, after = lesser(at, reach), lesser(rest, reach)
        i, j, rows, cols = (at, at - before, after, before) if self.is_lower else (at - before, at, before, after)
        return self.block(0, 0, at, at), self.block(at, at, rest, rest), self.block(i, j, rows, cols), i, j

    def mirror_of(self, block: "View") -> "View":
        """What stands opposite `block`, an off-diagonal piece of this mirrored view."""
        return block.adjoint if self.flags & HERMITIAN else block.T


_new = tuple.__new__


def dense(plan: "Plan", precision: Precision, data: Any, rows: int, cols: int = 1) -> View:
    """A column-major matrix at the start of `data`."""
    return _new(View, (0, rows, cols, 1, rows, 0, 0, rows, cols, 0, 0, precision, plan, data, 1, None))
