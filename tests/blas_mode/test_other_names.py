"""The BLAS and LAPACK under the names of PyPI's NumPy and SciPy, and of OpenBLAS with 8-byte integers."""

import sys
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

import pytest

from clublas.settings import home
from clublas.spec.table import offered_by
from support.blas_mode import ALWAYS, PROFILED, RUN, calls
from support.programs import build, flags, run, succeed

HERE = Path(__file__).parent
LARGE = PROFILED | {"CLUBLAS_OFFLOAD": "large"}
# A library that knows only order 1, and adds its own mark; and a plug-in that keeps it out of the program's sight.
BUNDLED = """
void NAME(char *s, char *t, INT *m, INT *n, INT *k, double *alpha, double *a, INT *lda, double *b, INT *ldb,
          double *beta, double *c, INT *ldc) { *c = *a * *b + MARK; }"""
PLUG_IN = """void NAME();
int product(void) {
  struct { INT one; int after; } i = {1, -1};
  double alpha = 1, beta = 0, a = 2, b = 3, c = 0;
  NAME("N", "N", &i.one, &i.one, &i.one, &alpha, &a, &i.one, &b, &i.one, &beta, &c, &i.one);
  return c;
}"""
OPENER = """#include <dlfcn.h>
#include <stdio.h>
int main(int count, char **names) {
  while (*++names) printf("%d ", ((int (*)(void))dlsym(dlopen(*names, RTLD_NOW), "product"))());
}"""


def compiled(folder, name, text, *options):
    (folder / f"{name}.c").write_text(text)
    return build(folder / f"{name}.c", folder, *options)


def test_each_name_reaches_the_device_and_hands_back_to_its_own_library(tmp_path):
    plug_ins, names = [], {"scipy_dgemm_": "int", "scipy_dgemm_64_": "long", "dgemm_64_": "long", "dgemm_": "int"}
    for index, (name, integer) in enumerate(names.items(), 1):
        options = "-std=gnu11", "-shared", "-fPIC", f"-DNAME={name}", f"-DINT={integer}", f"-DMARK={100 * index}"
        bundled = compiled(tmp_path, f"bundled{index}", BUNDLED, *options)
        plug_ins.append(compiled(tmp_path, f"plug_in{index}", PLUG_IN, *options, bundled))
    command = *RUN, compiled(tmp_path, "opener", OPENER, "-ldl"), *plug_ins
    assert succeed(*command).stdout == "106 206 306 406 "
    done = succeed(*command, env=ALWAYS)
    assert (done.stdout, calls(done, "device")) == ("6 6 6 6 ", {"dgemm": 4})


def test_every_routine_of_lapacks_table_has_them():
    flags("--mode", "blas")
    exported = set(succeed("nm", "-Dj", "--defined-only", home() / "lib/libclublas_blas.so.1").stdout.split())
    forms = "scipy_{}_ scipy_{}_64_ {}_64_ scipy_LAPACKE_{}_work scipy_LAPACKE_{}_work64_ LAPACKE_{}_work64_"
    wanted = {form.format(routine.name) for form in forms.split() for routine in offered_by("lapack")}
    assert wanted | {"scipy_cblas_zherk", "scipy_cblas_dgemm64_", "cblas_strsm64_"} <= exported


def test_one_run_serves_numpy_and_scipy():
    done = succeed(*RUN, sys.executable, HERE / "with_wheels.py", 8, 240, env=LARGE)
    assert done.stdout.split() == ["True"] * 14
    each_size = {"dgemm": 2, "dgesv": 1, "dgetrf": 3, "dgetrs": 1, "dsyevd": 1, "dsyevr": 1}
    assert (calls(done, "device"), dict(calls(done, "host"))) == (each_size, each_size | {"dcopy": mock.ANY})


def verdicts(folder, words, before=(), env=None):
    """Returns them by test, and the finished process."""
    options = "-q", "-p", "no:cacheprovider", "-m", "not slow and not xslow", "--junitxml=report.xml", "--pyargs"
    done = run(*before, sys.executable, "-m", "pytest", *options, *words, cwd=folder, env=env, timeout=7200)
    assert done.returncode in (0, 1), done.stdout[-2000:] + done.stderr
    cases = ElementTree.parse(folder / "report.xml").iter("testcase")
    return {(case.get("classname"), case.get("name")): [part.tag for part in case] for case in cases}, done


@pytest.mark.long
@pytest.mark.parametrize(
    "suite",
    [
        "numpy.linalg numpy._core.tests.test_multiarray -k linalg,Dot,Matmul,Inner",
        "scipy.linalg",
    ],
)
def test_their_own_tests_give_the_same_verdicts(suite, tmp_path):
    words = [word.replace(",", " or ") for word in suite.split()]
    expected, _ = verdicts(tmp_path, words)
    found, done = verdicts(tmp_path, words, RUN, LARGE)
    assert found == expected and [] in expected.values()
    assert calls(done, "device")
