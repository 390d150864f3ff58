"""Runs the chosen rows of the suite on clublas and its peers."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack

from clublas.bench import engines
from clublas.bench.engines import Engine, HostBlas
from clublas.bench.measure import Result, loaded, measure
from clublas.bench.report import progress
from clublas.bench.suite import Data, Row, Rows
from clublas.device import selection
from clublas.precision import PRECISIONS
from clublas.streams.handle import legacy


def _is_fair(row: Row, engine: Engine, on_cpu: bool) -> bool:
    """The rows beyond the suite compare GPU libraries, and a CPU would take minutes over them."""
    if row.in_suite or on_cpu:
        return True
    return not isinstance(engine, HostBlas) and (engine.name != "CLBlast" or row.via in ("portable", "clblast"))


def run(ours: Engine, peers: list[Engine], letters: str, n: int, wanted: Callable[[Row], bool]) -> Iterator[Result]:
    on_cpu = selection.is_cpu(legacy.stream.device.opencl)

    def chosen(data: Data) -> list[Row]:
        return [row for row in Rows(data).all() if wanted(row) and not (on_cpu and row.via in ("portable", "native"))]

    for done, letter in enumerate(letters):
        if not chosen(Data(PRECISIONS[letter], n, is_blank=True)):
            continue
        data = Data(PRECISIONS[letter], n)
        rows = chosen(data)
        with ExitStack() as stack:
            mine, *others = stack.enter_context(loaded([ours, *peers], data))
            fronts = {"fortran": mine, "portable": mine, "native": mine}
            for index, row in enumerate(rows):
                progress(done + index / len(rows), len(letters), row.name)
                if row.via not in fronts:
                    (fronts[row.via],) = stack.enter_context(loaded([engines.through_clblast_api()], data))
                yield measure(row, [fronts[row.via], *(peer for peer in others if _is_fair(row, peer.engine, on_cpu))])
