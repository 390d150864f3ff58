"""What the tests of this folder share."""

import re
from pathlib import Path

from support.programs import ROOT, succeed

PROGRAMS = Path(__file__).with_name("programs")
EXAMPLES = ROOT / "examples"
NAMES = Path(__file__).with_name("cublas_names.txt").read_text().split()
RESULTS = [10, 9, -20, 2, -9, 12, 6, 0, 0, 6, 7, 102, -10, 6]  # of programs/results.F


def numbers(done):
    return [float(word) for word in re.split(r"[\s(),]+", done.stdout) if word]


def module_source(flags):
    return next(Path(flags[0].removeprefix("-I")).glob("*.f90"))


def check_example(*command, **options):
    """Each example prints its error against a result worked out on the host."""
    done = succeed(*command, **options)
    assert float(re.search(r"relative error: *(\S+)", done.stdout)[1]) < 1e-10
    return done
