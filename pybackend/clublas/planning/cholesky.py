"""Launches the Cholesky kernels. They see only lower triangles, which begin at column `first` of the whole matrix."""

from clublas.view import View

BLOCK_ORDER = 32  # in Z it takes half of the local memory that any GPU has


def factor_block(a: View, info: View, first: int) -> None:
    kernel = a.plan.device.kernel("cholesky_block", a.precision, "map", order=BLOCK_ORDER)
    a.plan.launch(kernel, 1, (a, info), (first, info.precision.size // 4))
