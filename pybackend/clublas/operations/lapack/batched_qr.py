"""QR of one matrix or of each member of a batch, in whichever way suits their number and size."""

from clublas.launchers import qr as kernels
from clublas.launchers.qr import takes_members
from clublas.operations.lapack import qr
from clublas.plans.nested import repeated
from clublas.view import View


@repeated
def _factor_members(index: int, a: View, tau: View) -> None:
    qr.geqrf(a.members(index, 1), tau.members(index, 1))


@repeated
def _multiply_members(index: int, trans: str, a: View, tau: View, c: View) -> None:
    qr.ormqr(True, trans, a.members(index, 1), tau.members(index, 1), c.members(index, 1))


def geqrf(a: View, tau: View) -> None:
    if takes_members(a):
        kernels.on_members(a, tau)
    else:
        _factor_members(a.batch, a, tau)


def ormqr(trans: str, a: View, tau: View, c: View) -> None:
    """C = Q C or, unless `trans` is "N", Q^H C."""
    if takes_members(a) and takes_members(c):
        kernels.on_members(a, tau, c, trans != "N")
    else:
        _multiply_members(a.batch, trans, a, tau, c)
