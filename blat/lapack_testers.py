"""`python -m blat.lapack_testers`: LAPACK's own testers, with the routines that clublas has always on the device.

The reference BLAS is loaded ahead of clublas, so the testers make and check their matrices without it.
"""

import argparse
import os
import re
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from typing import NamedTuple

from blat.testers import TIME_LIMIT, Output, installed_folder
from clublas import settings
from clublas.build import libraries
from clublas.build.variants import Variant
from clublas.precision import PRECISIONS
from clublas.spec.table import routines, spelled


class Set(NamedTuple):
    """One run of a tester. {p} is the precision's letter."""

    program: str
    input: str
    paths: str  # that it must say have passed, each with "routines", "drivers" or both
    families: str  # that it must call
    largest: int = 132  # size that it has room for


SETS = {
    "linear": Set(
        "xlintst{p}",
        "{p}test.in",
        "GE/routines GE/drivers PO/routines PO/drivers QR/routines",
        "getrf getrs gesv getri potrf potrs posv potri geqrf ormqr orgqr unmqr ungqr",
    ),
    "triangular": Set("xlintst{p}", "{p}test.in", "TR/routines", "trtri", largest=50),
    "least-squares": Set("xlintst{p}", "{p}test.in", "LS/drivers", "gels gelsd"),
    "symmetric": Set("xeigtst{p}", "sep.in", "ST/drivers", "{sy}ev {sy}evd {sy}evx {sy}evr"),
    "generalised": Set("xeigtst{p}", "{p}sg.in", "SG/routines", "{sy}gv {sy}gvd {sy}gvx {sy}gst"),
    "svd": Set("xeigtst{p}", "svd.in", "BD/drivers", "gesvd gesdd"),
}
HEAD_LINES = 17  # of an input file, before its paths


def shortened(text: str, paths: Sequence[str], sizes: Sequence[int] = ()) -> str:
    """An input file with only those paths. With `sizes`, it has those, two right-hand sides and blocks of 1 and 3.

    With only one block size, LAPACK 3.12's testers overwrite their own QR factors, and fail even on the reference.
    """
    lines = text.splitlines()
    if sizes:
        values = " ".join(map(str, sizes))
        lines[1:12] = map(str, (len(sizes), values, len(sizes), values, 1, 2, 2, "1 3", "1 0", 1, 50))
    kept = [line for line in lines[HEAD_LINES:] if not paths or line[1:3] in paths]
    return "".join(f"{line}\n" for line in lines[:HEAD_LINES] + kept)


def _for_drivers(text: str, sizes: Sequence[int]) -> str:
    """An eigenvalue tester's input, with one block size and only the drivers: its other routines are the host's.

    The SVD gets each of the `sizes` as a square, and tall and wide with the one before.
    """
    title, *lines = text.splitlines()
    at = next(index for index, line in enumerate(lines) if "Threshold" in line)
    shape = [list(sizes)]
    if is_svd := title.startswith("SVD"):
        shape = [[*sizes, *sizes[1:], *sizes[:-1]], [*sizes, *sizes[:-1], *sizes[1:]]]
    first = 2 + is_svd
    head = [len(shape[0]), *(" ".join(map(str, each)) for each in shape)] if sizes else lines[:first]
    parameters = [1, *(line.split()[0] for line in lines[first + 1 : at])]
    has_drivers_apart = title[1:3] != "SG"
    rest = [lines[at], "F" if has_drivers_apart else "T", *lines[at + 2 :]]
    return "".join(f"{line}\n" for line in (title, *head, *parameters, *rest))


def run(name: str, letter: str, sizes: Sequence[int] = (), blas_folder: Path | None = None) -> Output:
    """LAPACK's folder is beside the BLAS's, as on Debian."""
    blas_folder, chosen = blas_folder or installed_folder(), SETS[name]
    folder, ours = blas_folder.with_name("lapack"), Variant("blas")
    libraries.build(settings.home(), ours)
    variables = {
        "LD_LIBRARY_PATH": f"{folder}:{blas_folder}:{settings.home() / 'lib'}:{os.environ.get('LD_LIBRARY_PATH', '')}",
        "LD_PRELOAD": f"libblas.so.3:{ours.soname}",
        "CLUBLAS_OFFLOAD": "always",
        "CLUBLAS_PROFILE": "1",
    }
    text, start = (folder / chosen.input.format(p=letter)).read_text(), time.monotonic()
    sizes = [min(size, chosen.largest) for size in sizes]
    is_linear, paths = chosen.program.startswith("xlin"), [path[:2] for path in chosen.paths.split()]
    done = subprocess.run(
        [folder / chosen.program.format(p=letter)],
        input=shortened(text, paths, sizes) if is_linear else _for_drivers(text, sizes),
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=TIME_LIMIT,
    )
    return Output(done.returncode, done.stdout, done.stderr, time.monotonic() - start)


def problems(name: str, letter: str, output: Output) -> list[str]:
    """Empty for a pass. A tester that fails still exits with status 0."""
    report, chosen = " ".join(output.report.split()), SETS[name]
    kinds = [letter.upper() + path.replace("/", " ") for path in chosen.paths.split()]
    patterns = [f"All tests for {kind}".replace(" routines", "( routines)?") + " passed" for kind in kinds]
    patterns += ["passed the tests of the error exits"] * (name != "generalised")
    called = {letter + family for family in spelled(chosen.families, PRECISIONS[letter]).split()} & set(routines())
    found = [f"exit status {output.status}: {output.stderr.strip()[-600:]}"] * bool(output.status)
    found += re.findall(r".*(?:failed|\*\*\*|ratio *=|\) *=|result +\d+ is|INFO *=).*", output.report)[:20]
    found += [f"missing: {pattern}" for pattern in patterns if not re.search(pattern, report)]
    found += [f"{name} never ran on the device" for name in sorted(called - set(output.device_calls))]
    return found + [f"{name} ran on the host" for name in output.calls("host")]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m blat.lapack_testers", description=__doc__)
    parser.add_argument("precisions", type=str.lower, nargs="?", default="sdcz", help="default: sdcz")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS), metavar="SET", help=", ".join(SETS))
    parser.add_argument("--sizes", type=int, nargs="+", default=(), metavar="N", help="in place of the stock input's")
    parser.add_argument("--folder", type=Path, help="holds the reference libblas.so.3, and is beside LAPACK's")
    parser.add_argument("--jobs", type=int, default=1, help="how many run at once")
    given = parser.parse_args()

    def fails(name: str, letter: str) -> bool:
        output = run(name, letter, given.sizes, given.folder and given.folder.absolute())
        found, tests = problems(name, letter, output), sum(map(int, re.findall(r"(\d+) tests run", output.report)))
        summary = f"{tests} tests, {sum(output.device_calls.values())} calls on the device, {output.seconds:.1f} s"
        print("\n    ".join([f"{name} in {letter}: {summary}: {'FAIL' if found else 'pass'}", *found]), flush=True)
        return bool(found)

    with ThreadPoolExecutor(given.jobs) as threads:
        return int(any(list(threads.map(lambda job: fails(*job), product(given.sets, given.precisions)))))


if __name__ == "__main__":
    sys.exit(main())
