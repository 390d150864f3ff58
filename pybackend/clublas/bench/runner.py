"""Runs the chosen rows of the suite on clublas and its peers."""

from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack

from clublas.bench import engines
from clublas.bench.engines import Engine, HostBlas
from clublas.bench.measure import loaded, measure
from clublas.bench.results import Result, progress
from clublas.bench.suite import Data, Row, Rows
from clublas.precision import PRECISIONS


def _is_fair(row: Row, engine: Engine, on_cpu: bool) -> bool:
    """The rows beyond the suite compare GPU libraries, and a CPU would take minutes over them."""
    if row.in_suite or on_cpu:
        return True
    return not isinstance(engine, HostBlas) and (engine.name != "CLBlast" or row.via in ("portable", "clblast"))


def run(peers: Collection[str], letters: str, n: int, on_cpu: bool, wanted: Callable[[str], bool]) -> Iterator[Result]:
    def chosen(data: Data) -> list[Row]:
        rows = Rows(data).all()
        return [row for row in rows if wanted(row.name) and not (on_cpu and row.via in ("portable", "native"))]

    needed = [letter for letter in letters if chosen(Data(PRECISIONS[letter], n, is_blank=True))]
    libraries = [engines.Clublas(), *engines.installed(peers)] if needed else []
    for done, letter in enumerate(needed):
        data = Data(PRECISIONS[letter], n)
        rows = chosen(data)
        with ExitStack() as stack:
            mine, *others = stack.enter_context(loaded(libraries, data))
            fronts = {"fortran": mine, "portable": mine, "native": mine}
            for index, row in enumerate(rows):
                progress(done + index / len(rows), len(needed), row.name)
                if row.via not in fronts:
                    (fronts[row.via],) = stack.enter_context(loaded([engines.through_clblast_api()], data))
                yield measure(row, [fronts[row.via], *(peer for peer in others if _is_fair(row, peer.engine, on_cpu))])
