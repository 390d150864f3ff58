"""Panels whose work-groups each factor a subpanel for themselves (kernels/factor/subpanels.fypp)."""

from typing import NamedTuple

from clublas.device.kernels import Choice, Kernel
from clublas.integers import ceil_div, is_less, nth
from clublas.view import View


class Subpanels(NamedTuple):
    kernel: Kernel
    width: int
    launches: int


def _shapes(section: str, a: View) -> tuple[list[dict[str, int]], int]:
    """And the work-items of a group."""
    parameters = a.plan.device.tuning[section][a.precision.letter]
    return parameters.get("subpanels", []), parameters.get("subpanel_threads", 0)


def fit(section: str, a: View) -> bool:
    """Whether a work-group's registers hold a subpanel of `a`, and the workspace holds two."""
    (shapes, threads), device = _shapes(section, a), a.plan.device
    if not shapes or device.groups_run_together:
        return False
    held = 2 * threads * max(shape["down"] * shape["width"] for shape in shapes) * a.precision.size
    return 4 * held <= device.memory.workspace and a.rows <= threads * shapes[-1]["down"]


def of(section: str, panel: View) -> Subpanels:
    """The widest that fit."""
    shapes, threads = _shapes(section, panel)
    chosen = sum(is_less(threads * shape["down"], panel.rows) for shape in shapes[:-1])
    width = nth([shape["width"] for shape in shapes], chosen)
    way = {"threads": threads, "shape": Choice(shapes, chosen)}
    kernel = panel.plan.device.kernel(f"{section}_subpanel", panel.precision, "map", **way)
    return Subpanels(kernel, width, ceil_div(panel.cols, width) + 1)
