"""`clublas bench`: whole algorithms and cuda mode's programs, then small calls, then the suite of single routines."""

import json
import signal
from argparse import Namespace
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

from clublas.api.start import load
from clublas.errors import SetupError
from clublas.precision import PRECISIONS

Record = dict[str, Any]
Wanted = Callable[[str], bool]


def _programs(n: int, letters: str, is_wanted: Wanted, with_peer: bool) -> Record:
    """The parts that are programs of their own, linked to each library."""
    from clublas.bench import algorithms, cuda_programs, report
    from clublas.streams.handle import legacy

    order = min(n, algorithms.ORDER)
    fortran = partial(algorithms.measure, n=order, with_peer=with_peer)
    c = partial(cuda_programs.measure, n=n, with_peer=with_peer)
    factorisations = cuda_programs.factorisations(n, legacy.stream.device.opencl.max_mem_alloc_size)
    record: Record = {}
    for part, title, heading, rows, measure in (
        ("algorithms", f"Fortran programs, n = {order}", "Algorithm", algorithms.algorithms(order), fortran),
        ("handles", f"Fortran programs on handles, n = {order}", "Algorithm", algorithms.on_handles(), fortran),
        ("streams", "A C program on handles, streams and pinned memory", "Measure", cuda_programs.streams(n), c),
        ("factorisations", "cusolverDn on the device", "Factorisation", factorisations, c),
    ):
        if chosen := [row for row in rows if row.precision in letters and is_wanted(f"{part} {row.name}")]:
            report.progress(0, 1, part)
            if results := measure(chosen):
                print(f"{title}, the best of {algorithms.PASSES} passes\n")
                print(*report.algorithm_tables(results, heading), sep="\n", flush=True)
            record |= {"algorithms_n": order, part: list(map(asdict, results))}
    return record


def _small_calls() -> Record:
    from clublas.bench import changing_calls, report
    from clublas.streams.handle import legacy

    report.progress(0, 1, "small calls")
    seconds = changing_calls.seconds(legacy.stream.device.opencl)
    print(*report.small_calls(seconds), "", sep="\n", flush=True)
    return {"bare_launch": seconds[changing_calls.BARE], "small_calls": seconds}


def _suite(engines: list[Any], n: int, letters: str, is_wanted: Wanted) -> Record:
    from clublas.bench import ceilings, report, runner
    from clublas.streams.handle import legacy

    ours, *peers = engines
    results = list(runner.run(ours, peers, letters, n, lambda row: is_wanted(row.name)))
    if not results:
        return {}
    memory, names = legacy.stream.device.memory, [peer.name for peer in peers]
    kept, used = memory.spare, dict.fromkeys(result.precision for result in results)
    limits = {f"flop {letter}": ceilings.arithmetic(PRECISIONS[letter]) for letter in used}
    limits |= {"byte": ceilings.memory(), "link": ceilings.link()}
    print(*report.table(results, names, limits), "", *report.summary(results, names), sep="\n")
    print("Ceilings, in 10^9 per second:", ", ".join(f"{name} {rate / 1e9:.0f}" for name, rate in limits.items()))
    print(f"Device memory kept for reuse (workspace, staging and freed buffers): {kept / 2**20:.0f} MiB", flush=True)
    return {"ceilings": limits, "rows": list(map(asdict, results))}


def main(arguments: Namespace) -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # calls then take the same path as a Fortran program's
    load()
    from clublas.bench import engines, plots, report, solves
    from clublas.device import selection
    from clublas.streams.handle import legacy

    try:
        draw = arguments.plots and plots.drawer(arguments.plots)
    except ImportError as error:
        raise SetupError("--plots needs matplotlib; pip install matplotlib") from error
    if arguments.json and (arguments.json.is_dir() or not arguments.json.parent.is_dir()):
        raise SetupError(f"--json {arguments.json} is not a file in an existing folder")
    device, words = legacy.stream.device, arguments.only or [""]
    n = arguments.size or (2048 if selection.is_cpu(device.opencl) else 8192)
    letters = "".join(p for p in arguments.precisions if device.has_fp64 or not PRECISIONS[p].is_double)
    libraries = [engines.Clublas(), *engines.installed(arguments.peers)]
    names = ", ".join(peer.name for peer in libraries[1:]) or "none"
    print(f"{device.name}, driver {device.opencl.driver_version}, n = {n}; peers: {names}\n", flush=True)

    def is_wanted(name: str) -> bool:
        return any(word in name.lower() for word in words)

    record = _programs(n, letters, is_wanted, "cublas" in arguments.peers)
    record |= solves.section(2 * n, letters) if is_wanted("solves") and "host" in arguments.peers else {}
    record |= _small_calls() if is_wanted("small calls") else {}
    record |= _suite(libraries, n, letters, is_wanted)
    if not record:
        raise SetupError(
            f"no row's name has {' or '.join(words)}; try 'algorithms', 'handles', 'streams', 'factorisations', "
            "'solves', 'small calls', 'dgemm NN' or 'ztrsv'"
        )
    record = {"device": device.name, "n": n, "algorithms": [], "rows": []} | record
    if arguments.json:
        arguments.json.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
    for letter in letters if draw else "":
        draw(plots.measure_curves(libraries, letter, n), letter, device.name)
    rows = [row for part in record.values() if isinstance(part, list) for row in part]
    return int(any(report.OURS in row.get("wrong", ()) for row in rows))
