"""`clublas bench`."""

import json
import signal
from argparse import Namespace
from dataclasses import asdict

from clublas.calls.start import load
from clublas.errors import SetupError
from clublas.precision import PRECISIONS


def main(arguments: Namespace) -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # calls then take the same path as a Fortran program's
    load()
    from clublas.bench import ceilings, engines, plots, report, runner
    from clublas.runtime import selection
    from clublas.runtime.handle import legacy

    try:
        draw = arguments.plots and plots.drawer(arguments.plots)
    except ImportError as error:
        raise SetupError("--plots needs matplotlib; pip install matplotlib") from error
    if arguments.json and (arguments.json.is_dir() or not arguments.json.parent.is_dir()):
        raise SetupError(f"--json {arguments.json} is not a file in an existing folder")
    device = legacy.stream.device
    n = arguments.size or (2048 if selection.is_cpu(device.opencl) else 8192)
    letters = "".join(p for p in arguments.precisions if device.has_fp64 or not PRECISIONS[p].is_double)
    ours, peers = engines.Clublas(), engines.installed()
    names, words = [peer.name for peer in peers], arguments.only or [""]

    results = list(runner.run(ours, peers, letters, n, lambda row: any(word in row.name.lower() for word in words)))
    if not results:
        raise SetupError(f"no row's name has {' or '.join(words)}; rows are named like 'dgemm NN' and 'ztrsv'")
    memory = legacy.stream.device.memory
    workspace = memory.used - memory.allocated
    limits = {f"flop {letter}": ceilings.arithmetic(PRECISIONS[letter]) for letter in letters}
    limits |= {"byte": ceilings.memory(), "link": ceilings.link()}

    print(f"{device.name}, driver {device.opencl.driver_version}, n = {n}; peers: {', '.join(names) or 'none'}\n")
    print(*report.table(results, names, limits), "", *report.summary(results, names), sep="\n")
    print("Ceilings, in 10^9 per second:", ", ".join(f"{name} {rate / 1e9:.0f}" for name, rate in limits.items()))
    print(f"Workspace held: {workspace / 2**20:.0f} MiB", flush=True)
    record = {
        "device": device.name,
        "n": n,
        "ceilings": limits,
        "rows": list(map(asdict, results)),
    }
    if arguments.json:
        arguments.json.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
    for letter in letters if draw else "":
        draw(plots.measure_curves([ours, *peers], letter, n), letter, device.name)
    return int(any(report.OURS in result.wrong for result in results))
