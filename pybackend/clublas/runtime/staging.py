"""Device copies of host views: tightly packed, in the orientation that the host has them."""

import pyopencl as cl

from clublas.runtime.memory import rounded
from clublas.runtime.transfer import Block, host_array
from clublas.view import View


def _leading(view: View) -> int:
    """Columns start 16-byte aligned, for GEMM's wide copies, unless they are too short to be worth the gaps."""
    return rounded(view.rows, 16 // view.precision.size) if view.rows > 16 else view.rows


def staged_size(view: View) -> int:
    """The bytes that `stage` needs for a full matrix."""
    stored = view if view.by_columns else view.T
    return _leading(stored) * stored.cols * view.precision.size


def stage(view: View, buffer: cl.Buffer) -> tuple[View, Block]:
    """A full host matrix as it stands in `buffer`, and the block that copies it."""
    if not view.by_columns:
        copy, block = stage(view.T, buffer)
        return copy.T, block
    size, ld = view.precision.size, _leading(view)
    host = host_array(view.data + view.offset * size, size, view.rows, view.cols, 1, view.cs)
    band = None if view.is_dense else (view.kl, view.ku)
    return view._replace(offset=0, cs=ld, data=buffer), Block(host, buffer, 0, ld * size, band)
