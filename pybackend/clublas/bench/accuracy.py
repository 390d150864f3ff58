"""GEMM's error against exact arithmetic, for each way and for cuBLAS."""

import json
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from clublas.bench import engines
from clublas.bench.exact import Array, errors
from clublas.precision import PRECISIONS, Precision
from clublas.streams.handle import legacy

ORDER = 4096
LINES = 24  # of A and of B. They are repeated up to the full order, so that exact arithmetic stays quick
DECADES = (0, 1, 2, 3, 4, 6, 8, 12, 16)
Errors = dict[str, float]  # by contestant
Spread = Callable[[Array, Array, Callable[..., Array]], tuple[Array, Array]]
SPREADS: dict[str, Spread] = {
    "Each element has its own size": lambda a, b, sizes: (a * sizes(*a.shape), b * sizes(*b.shape)),
    "A D times inverse(D) B": lambda a, b, sizes: (a * (d := sizes(len(b))), b / d[:, None]),
}


def _product(engine: engines.Engine, precision: Precision, a: Array, b: Array) -> Array:
    n = len(b)
    repeated = np.arange(n) % LINES
    handles = [engine.put(x.ravel()) for x in (a[repeated], b.T[repeated], np.zeros(n * n, precision.dtype))]
    engine.bind(f"{precision.letter}gemm", "T", "N", n, n, n, 1, handles[0], n, handles[1], n, 0, handles[2], n)()
    columns = engine.get(handles[2], 0, LINES * n, precision.dtype)
    for handle in handles:
        engine.free(handle)
    return columns.reshape(LINES, n)[:, :LINES].T


def largest_errors(contestants: dict[str, engines.Engine], precision: Precision, a: Array, b: Array) -> Errors:
    """In units of u |A||B|. clublas's contestants are named for their CLUBLAS_GEMM."""
    a, b, results = a.astype(precision.dtype), b.astype(precision.dtype), []
    for name, engine in contestants.items():
        with engines.gemm_way(name) if isinstance(engine, engines.Clublas) else nullcontext():
            results.append(_product(engine, precision, a, b))
    unit = float(np.finfo(precision.dtype).eps) / 2 * (abs(a).astype(float) @ abs(b).astype(float))
    return {name: float((error / unit).max()) for name, error in zip(contestants, errors(a, b, *results), strict=True)}


def measure(n: int) -> dict[str, Any]:
    ours, rng = engines.Clublas(), np.random.default_rng(1)
    contestants = {peer.name: peer for peer in engines.installed(["cublas"])} | {"native": ours, "modular": ours}

    def operands(draw: Callable[..., Array], is_complex: bool = False) -> list[Array]:
        return [draw(size=size) + (1j * draw(size=size) if is_complex else 0) for size in ((LINES, n), (n, LINES))]

    def spread_over(decades: int, spread: Spread) -> Errors:
        a, b = operands(rng.normal)
        a, b = spread(a, b, lambda *shape: 10 ** rng.uniform(0, decades, shape))
        return largest_errors(contestants, PRECISIONS["d"], a, b)

    ordinary = {
        f"{letter}gemm, {name}": largest_errors(contestants, precision, *operands(draw, precision.is_complex))
        for letter, precision in PRECISIONS.items()
        for name, draw in (("normal", rng.normal), ("uniform", rng.uniform))
    }
    curves = {name: [spread_over(decades, spread) for decades in DECADES] for name, spread in SPREADS.items()}
    return {"device": legacy.stream.device.name, "n": n, "ordinary": ordinary, "decades": DECADES, "curves": curves}


def draw(record: dict[str, Any], path: Path) -> None:
    from matplotlib.figure import Figure

    styles = {"cuBLAS": "s-", "native": "o-", "modular": ".-"}
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    figure.suptitle(f"DGEMM, n = {record['n']}, on {record['device']}")
    panels = figure.subplots(1, len(record["curves"]), sharey=True)
    for axes, (title, points) in zip(panels, record["curves"].items(), strict=True):
        for name in points[0]:
            axes.semilogy(record["decades"], [point[name] for point in points], styles[name], label=name)
        axes.axhline(record["n"] ** 0.5, color="grey", linestyle="--", label="the guarantee, √k")
        axes.set(title=title, xlabel="spread, in decades")
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("largest error / (u |A||B|)")
    panels[1].legend()
    figure.savefig(path, dpi=90)


def write(folder: Path, n: int) -> None:
    record = measure(n)
    for name, row in record["ordinary"].items():
        print(f"{name:16}", *(f"{contestant} {error:.3f}" for contestant, error in row.items()), sep="   ")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "accuracy.json").write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
    draw(record, folder / "accuracy.png")
