"""`python -m blat.lapack_testers`: LAPACK's linear-equation testers, with LU, Cholesky and QR always on the device.

The reference BLAS is loaded ahead of clublas, so the testers make and check their matrices without it.
"""

import argparse
import os
import re
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from blat.testers import TIME_LIMIT, Output, installed_folder
from clublas import settings
from clublas.build import libraries
from clublas.build.variants import Variant
from clublas.spec.table import offered_by

PATHS = ("GE", "PO", "QR")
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


def run(letter: str, sizes: Sequence[int] = (), blas_folder: Path | None = None) -> Output:
    """LAPACK's folder is beside the BLAS's, as on Debian."""
    blas_folder = blas_folder or installed_folder()
    folder, ours = blas_folder.with_name("lapack"), Variant("blas")
    libraries.build(settings.home(), ours)
    variables = {
        "LD_LIBRARY_PATH": f"{folder}:{blas_folder}:{settings.home() / 'lib'}:{os.environ.get('LD_LIBRARY_PATH', '')}",
        "LD_PRELOAD": f"libblas.so.3:{ours.soname}",
        "CLUBLAS_OFFLOAD": "always",
        "CLUBLAS_PROFILE": "1",
    }
    text, start = shortened((folder / f"{letter}test.in").read_text(), PATHS, sizes), time.monotonic()
    done = subprocess.run(
        [folder / f"xlintst{letter}"],
        input=text,
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=TIME_LIMIT,
    )
    return Output(done.returncode, done.stdout, done.stderr, time.monotonic() - start)


def problems(letter: str, output: Output) -> list[str]:
    """Empty for a pass. A tester that fails still exits with status 0."""
    report = " ".join(output.report.split())
    kinds = [f"{letter.upper()}{path} routines" for path in PATHS] + [f"{letter.upper()}{p} drivers" for p in PATHS[:2]]
    verdicts = [line for kind in kinds for line in (f"All tests for {kind} passed", f"{kind} passed the tests of the")]
    ours = {routine.name for routine in offered_by("lapack") if routine.precision.letter == letter}
    found = [f"exit status {output.status}: {output.stderr.strip()[-600:]}"] * bool(output.status)
    found += re.findall(r".*(?:failed|\*\*\*|ratio *=|\) *=).*", output.report)[:20]
    found += [f"missing: {verdict}" for verdict in verdicts if verdict not in report]
    found += [f"{name} never ran on the device" for name in sorted(ours - set(output.device_calls))]
    return found + [f"{name} ran on the host" for name in output.calls("host")]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m blat.lapack_testers", description=__doc__)
    parser.add_argument("precisions", type=str.lower, nargs="?", default="sdcz", help="default: sdcz")
    parser.add_argument("--sizes", type=int, nargs="+", default=(), metavar="N", help="in place of the stock input's")
    parser.add_argument("--folder", type=Path, help="holds the reference libblas.so.3, and is beside LAPACK's")
    given, failures = parser.parse_args(), 0
    for letter in given.precisions:
        output = run(letter, given.sizes, given.folder and given.folder.absolute())
        found, tests = problems(letter, output), sum(map(int, re.findall(r"(\d+) tests run", output.report)))
        summary = f"{tests} tests, {sum(output.device_calls.values())} calls on the device, {output.seconds:.1f} s"
        print(f"xlintst{letter}: {summary}: {'FAIL' if found else 'pass'}", *found, sep="\n    ", flush=True)
        failures += bool(found)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
