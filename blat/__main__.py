"""`python -m blat`: a table of testers by mode. The exit status is 0 only if every row passes."""

import argparse
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from blat import adapters
from blat.testers import FORTRAN_TESTERS, Tester, installed_folder
from clublas.errors import Failure

ROW = "{:8} {:13} {:>10} {:>13} {:>8}  {}"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m blat", description="Runs netlib's testers through clublas.")
    parser.add_argument("--modes", type=str.lower, nargs="+", choices=adapters.MODES, default=adapters.MODES)
    parser.add_argument("--testers", type=str.lower, nargs="+", choices=FORTRAN_TESTERS, default=FORTRAN_TESTERS)
    parser.add_argument("--jobs", type=int, default=2, metavar="N", help="testers to run at once (default: 2)")
    parser.add_argument("--folder", type=Path, help="holds the testers, their inputs and the reference libblas.so.3")
    arguments = parser.parse_args()
    folder = (arguments.folder or installed_folder()).absolute()
    rows = [(name, mode) for mode in arguments.modes for name in arguments.testers]
    failures = 0
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(max(1, arguments.jobs)) as pool:
        built = {mode: adapters.build(mode, Path(scratch, mode)) for mode in arguments.modes}
        print(ROW.format("tester", "mode", "pass lines", "device calls", "seconds", "result"), flush=True)
        results = pool.map(lambda row: adapters.run(Tester(row[0], folder), built[row[1]]), rows)
        for row, (verdict, problems) in zip(rows, results, strict=True):
            output, expected = verdict.output, verdict.expected
            lines = f"{(output.passes & expected).total()}/{expected.total()}"
            figures = lines, sum(output.device_calls.values()), f"{output.seconds:.1f}"
            print(ROW.format(*row, *figures, "FAIL" if problems else "pass"), *problems, sep="\n    ", flush=True)
            failures += bool(problems)
    print(f"{len(rows) - failures} of {len(rows)} passed")
    return 1 if failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (Failure, FileNotFoundError) as error:
        sys.exit(f"blat: {error}")
