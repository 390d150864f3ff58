"""Programs on NVIDIA's public API print with clublas what they printed with NVIDIA's libraries."""

import re

import conformance
import pytest

from support.programs import build, flags, succeed

PROGRAMS = sorted(path.stem for path in conformance.FOLDER.glob("*.txt"))
WHOLE_IN_QUICK_TESTS = re.compile(r"cublas(Daxpy|Ddot|Dgemm|Dgeam)|cusolverDnDpotrf")


def mismatches(folder, name, is_chosen):
    theirs = conformance.nvidias(name)
    labels = [label for label, outcome in theirs.items() if is_chosen(label, outcome)]
    program = build(conformance.FOLDER / f"{name}.c", folder, *flags("--mode", "cuda"))
    names = {label if is_sweep(label) else label.partition(" | ")[0] for label in labels}
    return conformance.mismatches(theirs, conformance.outcomes(succeed(program, *names, timeout=3600).stdout), labels)


def is_sweep(label):
    return re.fullmatch(r"cu\w+ \| (usual|(\w+=\S+ ?)+)", label)


def is_quick(label, outcome):
    """Refusals and empty calls need few kernels."""
    if re.match(r"[\w ]+ in [SC] \|", label):
        return False
    is_refused_or_empty = not outcome.startswith("0") or re.search(r"\b([mn]|batch)=(0|-1)", label)
    return not is_sweep(label) or is_refused_or_empty or WHOLE_IN_QUICK_TESTS.fullmatch(label.partition(" | ")[0])


@pytest.mark.parametrize("name", PROGRAMS)
def test_refusals_and_a_sample_of_results(tmp_path, name):
    assert mismatches(tmp_path, name, is_quick) == []


@pytest.mark.long
@pytest.mark.parametrize("name", ["blas", "solver", "extensions"])
def test_the_other_results(tmp_path, name):
    assert mismatches(tmp_path, name, lambda *line: not is_quick(*line)) == []


def test_every_difference_applies_to_some_case():
    lines = [line for name in PROGRAMS for line in conformance.nvidias(name).items()]
    used = [rule for line in lines for rule in conformance.differences(*line)[:1]]
    assert [rule["why"] for rule in conformance.DIFFERENCES if rule not in used] == []
