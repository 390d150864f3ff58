"""The cache of binaries: its keys, its faults and its size."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from clublas.device import binaries, cache, recipe
from clublas.device.recipe import Recipe
from clublas.launchers import moduli
from clublas.precision import PRECISIONS
from support.caches import empty_caches, ways
from support.programs import ROOT, succeed

PROFILED = {"CLUBLAS_PROFILE": 1}
KEY = "0" * 40


@pytest.fixture(scope="module")
def compiled(first_calls, tmp_path_factory):
    folder = tmp_path_factory.mktemp("compiled")
    done = succeed(first_calls, "bits", env=empty_caches(folder) | PROFILED)
    assert ways(done) == {"compiled"}
    return folder, done.stdout


@pytest.fixture
def rerun(first_calls, compiled, tmp_path):
    """Runs the program on a copy of its caches, in `tmp_path`. Its bits must be those of its first run."""
    folder, bits = compiled
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)

    def run(**variables):
        done = succeed(first_calls, "bits", env=empty_caches(tmp_path) | PROFILED | variables)
        assert done.stdout == bits
        return ways(done)

    return run


def cut_short(paths):
    for path in paths:
        os.truncate(path, path.stat().st_size // 7)


def test_a_second_run_loads_its_kernels_even_if_the_driver_has_lost_them(rerun, tmp_path):
    for driver in "pocl", "nvidia":
        shutil.rmtree(tmp_path / driver, ignore_errors=True)
    assert rerun() == {"loaded"}


def test_damaged_files_of_the_driver_are_mended(rerun, tmp_path):
    cut_short([*tmp_path.rglob("*.so"), *tmp_path.rglob("*.bc")])
    assert rerun() == {"loaded"}


def test_damage_to_both_caches_costs_one_compile(rerun, tmp_path):
    cut_short([*tmp_path.rglob("*.so"), *tmp_path.glob("clublas/kernels/?/*")])
    assert [rerun(), rerun()] == [{"compiled"}, {"loaded"}]


def test_a_cached_kernel_needs_no_template_engine_and_no_workers(first_calls, compiled):
    loaded = succeed(first_calls, "modules", env=empty_caches(compiled[0])).stdout.split()
    assert "clublas.device.compiler" in loaded
    assert not {"fypp", "clublas.device.workers"} & set(loaded)


@pytest.mark.parametrize("ranks", [3, pytest.param(64, marks=pytest.mark.long)])
def test_ranks_that_start_at_once_compile_a_kernel_once(first_calls, tmp_path, ranks):
    variables = empty_caches(tmp_path) | PROFILED | {"MPI_LOCALNRANKS": ranks}
    with ThreadPoolExecutor(ranks) as threads:
        runs = list(threads.map(lambda _: succeed(first_calls, "dot", env=variables, timeout=900), range(ranks)))
    assert len({done.stdout for done in runs}) == 1
    assert sum("compiled" in ways(done) for done in runs) <= 1 + ranks // 8  # on a crowded machine a claim runs out


def test_readers_beside_writers_see_a_whole_entry(tmp_path):
    script = f"""
from clublas.device import cache
for round in range(200):
    cache.write("{KEY}", bytes([round]) * 100_000)
    assert len(set(cache.read("{KEY}"))) == 1"""
    variables = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    processes = [subprocess.Popen([sys.executable, "-c", script], env=variables) for _ in range(4)]
    assert [process.wait() for process in processes] == [0] * 4
    assert [path.name for path in tmp_path.glob("clublas/kernels/0/*")] == [KEY]


@pytest.mark.parametrize("damage", [lambda entry: b"", lambda entry: entry[:-1], lambda entry: entry[:-1] + b"?"])
def test_a_damaged_entry_is_a_miss(own_cache, damage):
    cache.write(KEY, b"binary")
    (path,) = own_cache.glob("?/*")
    assert cache.read(KEY) == b"binary"
    path.write_bytes(damage(path.read_bytes()))
    assert cache.read(KEY) is None


def test_an_entry_under_another_name_is_a_miss(own_cache):
    cache.write(KEY, b"binary")
    (own_cache / "0" / KEY).rename(own_cache / "0" / "01")
    assert cache.read("01") is None


def test_a_cache_that_cannot_be_written_is_still_read(own_cache, tmp_path):
    cache.write(KEY, b"old")
    (own_cache / "1").touch()  # not even root can write in it
    cache.write("1", b"new")
    assert (cache.read(KEY), cache.read("1")) == (b"old", b"new")
    assert (tmp_path / "spare" / "binaries" / "1" / "1").exists()


def test_a_full_disk_leaves_nothing_behind(tmp_path):
    script = f"from clublas.device import cache; cache.write('{KEY}', bytes(1 << 20)); print(cache.read('{KEY}'))"
    limited = "sh", "-c", 'ulimit -f 64 && exec "$@"', "sh", sys.executable, "-B", "-c", script
    assert succeed(*limited, env={"XDG_CACHE_HOME": tmp_path, "TMPDIR": tmp_path}).stdout == "None\n"
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def test_the_entries_unused_for_longest_make_room(own_cache, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", cache.SHELVES * 3500)
    for key, used in ("01", 300), ("02", 100), ("03", 200):
        cache.write(key, bytes(1000))
        os.utime(own_cache / "0" / key, (used, 1))
    cache.write("04", bytes(1000))
    assert sorted(path.name for path in own_cache.glob("0/*")) == ["01", "03", "04"]


def test_all_that_a_binary_depends_on_is_in_its_key(tmp_path, monkeypatch, request):
    def key(identity="driver 1", letter="d", **changes):
        recipe.digest.cache_clear()
        recipe.templates.cache_clear()
        variables = {"threads": 1, "moduli": moduli.Moduli(PRECISIONS["d"])} | changes
        return binaries.key(identity, Recipe("modular_split", PRECISIONS[letter], variables))

    def after_editing(path):
        path.write_text(path.read_text() + "\n")
        return key()

    request.addfinalizer(recipe.templates.cache_clear)
    original = key()
    shutil.copytree(ROOT / "kernels", tmp_path / "kernels")
    monkeypatch.setattr(recipe, "folder", lambda name: tmp_path / name)
    monkeypatch.setattr(moduli, "__file__", shutil.copy(moduli.__file__, tmp_path))
    assert after_editing(tmp_path / "kernels/vector/map.fypp") == original
    edited = "kernels/modular/modular_split.fypp", "kernels/common/common.fypp", "moduli.py"
    keys = [original, key("driver 2"), key(letter="s"), key(threads=2), *(after_editing(tmp_path / p) for p in edited)]
    assert len(set(keys)) == len(keys)
