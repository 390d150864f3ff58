"""`clublas bench`: the timed programs, table by table, and then the suite of single routines."""

import json
import signal
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clublas.api.start import load
from clublas.errors import SetupError
from clublas.precision import PRECISIONS

if TYPE_CHECKING:
    import pyopencl as cl

    from clublas.bench.results import Result

SUITE = "routines"  # whose rows are "rows" in the record


class Choice:
    """A word that names a part chooses that part. Any other chooses the rows whose part and name have it."""

    def __init__(self, words: list[str] | None, parts: list[str]) -> None:
        self.words, self.parts = words or [""], list(dict.fromkeys(parts))

    def has(self, part: str, name: str) -> bool:
        return any(word == part if word in self.parts else word in f"{part} {name}".lower() for word in self.words)


def _parts(arguments: Namespace, device: "cl.Device", n: int, letters: str) -> Iterator[tuple[str, list["Result"]]]:
    """Prints each part's results as they come."""
    from clublas.bench import ceilings, contestants, harness, parts, report, runner
    from clublas.bench.results import skip
    from clublas.device import selection

    tables, is_anything_chosen = parts.tables(n, device.max_mem_alloc_size), False
    choice = Choice(arguments.only, [*(table.part for table in tables), SUITE])
    with tempfile.TemporaryDirectory() as folder:
        builder = contestants.Builder(Path(folder), device, arguments.peers, arguments.fortran_objects)
        for table in tables:
            rows = [row for row in table.rows if row.precision in letters and choice.has(table.part, row.name)]
            if table.is_whole and not choice.has(table.part, ""):
                continue
            method = parts.quick(table.method) if arguments.quick else table.method
            is_anything_chosen |= bool(rows)
            if lack := next(filter(None, (builder.lack(row.program) for row in rows)), None):
                skip(table.part, lack)
            elif rows and method.measures:
                results = harness.measure(rows, builder.contestants, table.scale, method)
                lines = report.memory(results) if method.watches_memory else report.times(results, method.measures)
                print(table.title, "", *lines, sep="\n", flush=True)
                yield table.part, results
    if results := list(runner.run(arguments.peers, letters, n, selection.is_cpu(device), partial(choice.has, SUITE))):
        limits = ceilings.measured(dict.fromkeys(result.precision for result in results))
        print(*report.rates(results, limits), sep="\n", flush=True)
        yield "rows", results
    elif not is_anything_chosen:
        raise SetupError(
            f"no row's name has {' or '.join(choice.words)}; try 'dgemm NN', 'lanczos', or a part: "
            + ", ".join(choice.parts)
        )


def _check(arguments: Namespace) -> None:
    """Before anything is measured."""
    if (arguments.plots or arguments.accuracy) and not find_spec("matplotlib"):
        raise SetupError(f"{'--plots' if arguments.plots else '--accuracy'} needs matplotlib; pip install matplotlib")
    if arguments.json and (arguments.json.is_dir() or not arguments.json.parent.is_dir()):
        raise SetupError(f"--json {arguments.json} is not a file in an existing folder")
    if arguments.fortran_objects and not (arguments.fortran_objects / "harness.o").is_file():
        raise SetupError(f"{arguments.fortran_objects} has no objects; make them with clublas bench --compile-fortran")


def main(arguments: Namespace) -> int:
    _check(arguments)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # calls then take the same path as a Fortran program's
    load()
    from clublas.bench import accuracy, contestants, plots
    from clublas.bench.results import OURS
    from clublas.device import selection

    if arguments.compile_fortran:
        contestants.compile_fortran(arguments.compile_fortran)
        return 0
    if arguments.accuracy:
        accuracy.write(arguments.accuracy, arguments.size or accuracy.ORDER)
        return 0
    devices = selection.all_devices()
    device = devices[selection.choose(devices)]
    name, n = device.name.strip(), arguments.size or (2048 if selection.is_cpu(device) else 8192)
    letters = "".join(p for p in arguments.precisions if device.double_fp_config or not PRECISIONS[p].is_double)
    print(f"{name}, driver {device.driver_version}, n = {n}\n", flush=True)
    record: dict[str, Any] = {"device": name, "n": n, "algorithms": [], "rows": []}
    is_wrong = False
    for part, results in _parts(arguments, device, n, letters):
        record.setdefault(part.replace(" ", "_"), []).extend(result.record() for result in results)
        is_wrong |= any(OURS in result.wrong for result in results)
        if arguments.json:  # at once, since a long run may be cut short
            arguments.json.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
    for letter in letters if arguments.plots else "":
        plots.draw(plots.measure_curves(arguments.peers, letter, n), name, arguments.plots / f"rates-{letter}.png")
    return int(is_wrong)
