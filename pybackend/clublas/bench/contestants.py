"""Builds program.c against clublas and against whichever peers are installed, and times it."""

import ctypes.util
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from clublas import settings
from clublas.build import libraries, toolchain
from clublas.build.variants import Variant
from clublas.errors import SetupError

OURS, HOST, NVIDIA = "clublas", "host BLAS", "NVIDIA"
WORST_ERROR = 1e-12
UNDER_CLUBLAS = (sys.executable, "-m", "clublas", "run", "--")


class Command(NamedTuple):
    words: tuple[str, ...]
    variables: dict[str, str]

    def setting(self, **variables: str) -> "Command":
        return Command(self.words, self.variables | variables)


class Timing(NamedTuple):
    order: int
    mean: float  # seconds per call, the first included
    direct: float  # the same for calls that went directly to the host BLAS, in turns with those
    best: float
    whole: float  # per call, from launch to exit, less the making and checking of data
    to_first_result: float
    error: float


Timings = dict[str, list[Timing]]  # by contestant


def skip(what: str, why: object) -> None:
    print(f"clublas: skipping {what}: {why}", file=sys.stderr, flush=True)


def cuda_home() -> Path:
    """NVIDIA's toolkit. CUDA_HOME may name our own tree, which is no peer."""
    named = os.environ.get("CUDA_HOME")
    return Path(named if named and not Path(named, "src/clublas_types.h").exists() else "/usr/local/cuda").absolute()


def _nvidia_linking() -> list[str]:
    lib = cuda_home() / "lib64"
    return [f"-L{lib}", "-Xlinker", f"-rpath={lib}", "-Wl,--disable-new-dtags,--allow-shlib-undefined", "-lcublas"]


def cuda_flags(library: str) -> list[str] | None:
    """For a program on handles, the runtime and cusolverDn. None if NVIDIA's are asked for, and not installed."""
    if library == OURS:
        return libraries.flags(Variant("cuda"))
    include = cuda_home() / "include"
    is_installed = (include / "cublas_v2.h").is_file() and (include / "cusolverDn.h").is_file()
    return [f"-I{include}", *_nvidia_linking(), "-lcusolver", "-lcudart"] if is_installed else None


class Binding(NamedTuple):
    source: Path
    compiling: list[str]
    linking: list[str]


def nvidia_binding(mode: str) -> Binding | None:
    """The Fortran wrapper whose source NVIDIA ships, if it is installed."""
    cuda = cuda_home()
    source = cuda / "src" / ("fortran.c" if mode == "device" else "fortran_thunking.c")
    compiling = ["-w", "-DCUBLAS_GFORTRAN", f"-I{cuda / 'include'}"]
    return Binding(source, compiling, _nvidia_linking()) if source.is_file() else None


class Programs:
    """Builds and runs the contestants in `folder`. One that is absent or will not build is None."""

    def __init__(self, folder: Path, blas: Path | None, lapack: Path | None, timeout: float, rounds: int) -> None:
        self.folder, self._timeout, self._rounds = folder, timeout, rounds
        self.blas = blas or ctypes.util.find_library("openblas") or ctypes.util.find_library("blas")
        self._lapack = lapack or next(Path("/usr/lib").glob("*/lapack/liblapack.so.3"), None)
        self._built: dict[str, Command | None] = {}

    def _build(self, name: str, *arguments: str | Path) -> Command | None:
        if name not in self._built:
            source, program = Path(__file__).with_name("program.c"), self.folder / name
            linking = "-Wl,--no-as-needed,--disable-new-dtags,--allow-shlib-undefined"
            try:
                toolchain.compile_c("-O2", "-pthread", source, linking, *arguments, "-lm", "-ldl", "-o", program)
                self._built[name] = Command((str(program),), {})
            except SetupError as failure:
                skip(name, failure)
                self._built[name] = None
        return self._built[name]

    def on_host(self, with_lapack: bool = False) -> Command | None:
        needed = [self._lapack] * with_lapack + [self.blas]
        if not all(needed):
            skip("programs that need them", "no host BLAS or no reference LAPACK; install libopenblas0 and liblapack3")
            return None
        flags = ["-DLAPACK"] * with_lapack
        for library in needed:
            is_path = isinstance(library, Path)
            flags += [str(library), "-Xlinker", f"-rpath={Path(str(library)).parent}"] if is_path else [f"-l:{library}"]
        return self._build("lapack" if with_lapack else "blas", *flags)

    def cublas_names(self, mode: str) -> dict[str, Command | None]:
        """The program on `cublas_dgemm`, linked to clublas and to the wrapper whose source NVIDIA ships."""
        defines = ["-DGEMM=cublas_dgemm_", *["-DDEVICE_POINTERS"] * (mode == "device")]
        contestants = {OURS: self._build(f"clublas-{mode}", *defines, *libraries.flags(Variant(mode)))}
        if binding := nvidia_binding(mode):
            flags = [*defines, str(binding.source), *binding.compiling, *binding.linking]
            contestants[f"NVIDIA {binding.source.name}"] = self._build(f"nvidia-{mode}", *flags)
        return contestants

    def _under_nvblas(self, program: Command, pins: bool) -> Command | None:
        library = next((cuda_home() / "lib64").glob("libnvblas.so*"), None)
        if not library:
            return None
        configuration = self.folder / f"nvblas-{pins}.conf"
        lines = "LOGFILE nvblas.log", f"CPU_BLAS_LIB {self.blas}", "GPU_LIST 0", *["AUTOPIN_MEM_ENABLED"] * pins
        configuration.write_text("".join(f"NVBLAS_{line}\n" for line in lines))
        search = ":".join(filter(None, (str(library.parent), os.environ.get("LD_LIBRARY_PATH"))))
        return program.setting(LD_PRELOAD=library.name, LD_LIBRARY_PATH=search, NVBLAS_CONFIG_FILE=str(configuration))

    def unmodified(self, *peers: str, with_lapack: bool = False) -> dict[str, Command | None]:
        """One executable: under `clublas run`, and as each of `peers` (HOST, NVBLAS)."""
        program = self.on_host(with_lapack)
        if not program:
            return {}
        libraries.build(settings.home(), Variant("blas"))
        # With pinning, NVBLAS gives wrong results under DGETRF.
        others = {HOST: program, "NVBLAS": self._under_nvblas(program, pins=not with_lapack)}
        return {OURS: Command(UNDER_CLUBLAS + program.words, {})} | {peer: others[peer] for peer in peers}

    def run(self, contestants: dict[str, Command | None], *job: object, repeated: bool = False) -> Timings:
        """The timings of those that always finished with a right result."""
        timings, words, rounds = {}, [str(word) for word in job], range(self._rounds if repeated else 1)
        for name, command in contestants.items():
            try:
                if command:
                    timings[name] = [timing for _ in rounds for timing in self._time(command, words)]
            except subprocess.TimeoutExpired:
                skip(f"{name}, {job[0]} {job[1]}", f"not done in {self._timeout:g} s")
            except ValueError as failure:
                skip(f"{name}, {job[0]} {job[1]}", failure)
        return timings

    def _time(self, command: Command, job: list[str]) -> Iterator[Timing]:
        variables, start = os.environ | command.variables, time.monotonic()
        done = subprocess.run(
            [*command.words, *job],
            env=variables,
            cwd=self.folder,
            timeout=self._timeout,
            capture_output=True,
            text=True,
        )
        wall = time.monotonic() - start
        if settings.switch("CLUBLAS_PROFILE"):
            sys.stderr.write(done.stderr)
        if done.returncode:
            raise ValueError(f"exit status {done.returncode}: {done.stderr.strip()[-300:]}")
        for line in done.stdout.split("timing")[1:]:
            order, calls, seconds, direct, best, aside, first_result, error = map(float, line.split()[:8])
            if not error <= WORST_ERROR:
                raise ValueError(f"the result is wrong (relative error {error:g})")
            whole = (wall - aside) / calls
            yield Timing(int(order), seconds / calls, direct / calls, best, whole, first_result - start, error)
