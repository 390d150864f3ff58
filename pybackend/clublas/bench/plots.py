"""Rate against size, for a few routines."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from clublas.bench import engines
from clublas.bench.measure import loaded, measure
from clublas.bench.results import Result, progress
from clublas.bench.suite import Data, Row, Rows
from clublas.precision import PRECISIONS

PLOTTED = ("gemm NN", "trsm", "gemv N", "trsv")
Curves = dict[str, dict[int, Result]]


def measure_curves(peers: Collection[str], letter: str, largest: int) -> Curves:
    curves: Curves = {}
    contestants = [engines.Clublas(), *engines.installed(peers)]
    sizes = [largest >> shift for shift in range(5, -1, -1) if largest >> shift >= 64]
    for index, n in enumerate(sizes):
        progress(index, len(sizes), f"curves of precision {letter}, n = {n}")
        data = Data(PRECISIONS[letter], n)
        with loaded(contestants, data) as libraries:
            for row in Rows(data).all():
                if row.name[1:] in PLOTTED:
                    curves.setdefault(row.name, {})[n] = measure(replace(row, long_round=Row.long_round), libraries)
    return curves


def draw(curves: Curves, device: str, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 6), layout="constrained")
    figure.suptitle(device)
    for index, (name, points) in enumerate(curves.items(), 1):
        axes, first = figure.add_subplot(2, 2, index), next(iter(points.values()))
        for peer in first.seconds:
            rates = {n: r.details["work"] / r.seconds[peer] / 1e9 for n, r in points.items() if peer in r.seconds}
            axes.loglog(list(rates), list(rates.values()), marker="o", label=peer)
        axes.set(title=name, xlabel="n", ylabel="GFLOP/s" if first.details["unit"] == "flop" else "GB/s")
        axes.set_xticks(list(points), [str(n) for n in points])
        axes.set_xticks([], minor=True)
        axes.grid(alpha=0.3)
    figure.axes[0].legend()
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=90)
