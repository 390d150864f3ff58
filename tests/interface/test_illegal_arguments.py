"""Where an illegal argument is reported, and that it does no harm. BLAT checks each routine's parameter numbers."""

import numpy as np
import pytest
from interface_support import PROGRAMS, numbers

from clublas.build import libraries
from clublas.build.variants import Variant
from clublas.settings import home
from support.libraries import DeviceMode, Library, clublas
from support.programs import build, flags, messages, succeed

REFUSED_THEN_DONE = [7, 7, 0, 5, 5, 5, 5, 0, 2, 2, 2, 2]
LAPACK = ["-Wl,--no-as-needed", "-llapack", "-lblas"]


def outcome(folder, *link):
    done = succeed(build(PROGRAMS / "illegal_argument.f90", folder, *link, *flags("--mode", "thunking")))
    assert numbers(done) == REFUSED_THEN_DONE
    return messages(done)


@pytest.mark.parametrize("link", [[], LAPACK], ids=["alone", "lapack"])
def test_without_an_xerbla_of_its_own_a_program_gets_one_line_and_goes_on(link, tmp_path):
    (line,) = outcome(tmp_path, *link)
    assert line.startswith("clublas: dgemm: ") and "13" in line and "ldc" in line


@pytest.mark.parametrize("link", [[], LAPACK], ids=["alone", "lapack"])
def test_the_programs_xerbla_gets_name_and_position(link, tmp_path):
    assert outcome(tmp_path, PROGRAMS / "own_xerbla.f90", *link) == ["own [DGEMM ] 13"]


def test_an_xerbla_in_the_programs_library_counts_as_its_own(tmp_path):
    library = build(PROGRAMS / "own_xerbla.f90", tmp_path, "-shared", "-fPIC")
    assert outcome(tmp_path, "-Wl,--no-as-needed", library, *LAPACK) == ["own [DGEMM ] 13"]


@pytest.mark.parametrize("mode", ["device", "thunking"])
@pytest.mark.parametrize(
    "call",
    [
        "dgemm N N 2 2 2 two A 2 A 2 two A 2",
        "dtrsm L U N N 2 2 two A 2 A 2",
        "dsyrk U N 2 2 two A 2 two A 2",
        "dgbmv N 2 2 1 0 two A 2 A 1 two A 1",
        "dspr U 2 two A 1 A",
    ],
)
def test_nothing_is_written_whichever_argument_is_illegal(mode, call):
    cublas = DeviceMode(1) if mode == "device" else clublas(mode)
    name, *words = call.split()

    def attempt(spoilt=None):
        arguments = [
            {"A": np.arange(1.0, 5), "two": np.float64(2)}.get(word, int(word) if word.isdigit() else word)
            for word in words
        ]
        if spoilt is not None:
            is_increment = name in ("dgbmv", "dspr") and words[spoilt - 1 : spoilt + 1] == ["A", "1"]
            arguments[spoilt] = 0 if is_increment else -1 if words[spoilt].isdigit() else "X"
        status = cublas(name, *arguments)
        return status, all(np.array_equal(a, [1, 2, 3, 4]) for a in arguments if type(a) is np.ndarray)

    for position, word in enumerate(words):
        if word not in ("A", "two"):
            assert attempt(position) == (7, True)
            assert attempt() == (0, False)
    assert clublas(mode)("get_error") == 7


@pytest.mark.parametrize("mode", ["device", "thunking"])
def test_narrow_integers_in_a_wide_library_are_named(mode, capfd):
    """Each 4-byte integer is read together with its neighbour."""
    variant = Variant(mode, integer_bytes=8)
    libraries.build(home(), variant)
    blas, x, two = Library(home() / "lib" / variant.soname, "cublas_{}_"), np.ones(64), np.float64(2)
    four, right, pointer = np.array([4, 4], np.int32), np.int64(4), np.zeros((), np.int64)
    assert blas("alloc", np.int64(64), np.int64(8), pointer) == 0
    capfd.readouterr()
    a = pointer if mode == "device" else x
    assert blas("dgemm", "N", "N", four, four, four, two, a, four, a, four, two, a, four) == 7
    assert blas("dger", right, right, two, a, right, a, right, a, np.array([4, 1 << 12], np.int32)) == 11
    assert blas("alloc", four, four, np.zeros((), np.int64)) == 3
    assert blas("free", pointer) == 0 and blas("get_error") == 11
    assert ["without --integer-bytes 8" in line for line in capfd.readouterr().err.splitlines()] == [True] * 3
