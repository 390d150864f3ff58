"""Builds each timed program against clublas, and against whichever peers are installed."""

import ctypes.util
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Collection
from pathlib import Path

import pyopencl as cl

from clublas.bench.harness import Command
from clublas.bench.results import OURS, skip
from clublas.build import libraries, toolchain
from clublas.build.variants import Variant
from clublas.errors import SetupError

NVIDIA, NVBLAS, HOST, LEGACY, UNCAPPED = "NVIDIA", "NVBLAS", "host", "legacy names", "uncapped"
SOURCES = Path(__file__).parent
COMMON = SOURCES / "common/passes.c", SOURCES / "common/products.c"
ON_HANDLE = *COMMON, SOURCES / "cuda/device.c"
FORTRAN = "gfortran"  # whose convention NVIDIA's wrappers are built for
MODULES = {  # by program; a module stands before its users
    "device": ("harness", "device_arrays", "complex_qr", "factorisations", "products", "vector_loops", "device"),
    "thunking": ("harness", "thunking"),
}
Flags = list[str | Path]


def cuda_home() -> Path:
    """NVIDIA's toolkit. CUDA_HOME may name our own tree, which is no peer."""
    named = os.environ.get("CUDA_HOME")
    return Path(named if named and not Path(named, "src/clublas_types.h").exists() else "/usr/local/cuda").absolute()


def _nvidia_flags(mode: str) -> Flags | None:
    """For a program on that mode's names; the legacy ones are in wrappers whose source NVIDIA ships."""
    cuda = cuda_home()
    flags: Flags = [f"-I{cuda}/include", f"-L{cuda}/lib64", "-Xlinker", f"-rpath={cuda}/lib64"]
    flags += ["-Wl,--disable-new-dtags,--allow-shlib-undefined,--as-needed", "-lcublas"]
    if mode == "cuda":
        is_installed = (cuda / "include/cublas_v2.h").is_file() and (cuda / "include/cusolverDn.h").is_file()
        return [*flags, "-lcusolver", "-lcudart"] if is_installed else None
    wrapper = cuda / "src" / ("fortran.c" if mode == "device" else "fortran_thunking.c")
    return [wrapper, "-w", "-DCUBLAS_GFORTRAN", *flags] if wrapper.is_file() else None


def compile_fortran(folder: Path) -> None:
    if not shutil.which(FORTRAN):
        raise SetupError(f"no Fortran compiler; install {FORTRAN}, or see --fortran-objects")
    folder.mkdir(parents=True, exist_ok=True)
    sources = dict.fromkeys(SOURCES / f"fortran/{name}.f90" for names in MODULES.values() for name in names)
    done = subprocess.run([FORTRAN, "-O3", "-fPIC", "-c", *sources], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise SetupError(f"{FORTRAN} failed ({' '.join(done.stderr.split())[-300:]})")


class Builder:
    """Its executables last as long as `folder`."""

    def __init__(self, folder: Path, device: cl.Device, peers: Collection[str], objects: Path | None = None) -> None:
        self._folder, self._device, self._peers, self._objects = folder, device, peers, objects
        self._lock, self._built = threading.Lock(), dict[str, dict[str, Command]]()

    def lack(self, program: str) -> str | None:
        """What this machine needs before it can build the program. Fortran is compiled here, once."""
        if program.startswith("fortran") and not self._objects:
            try:
                compile_fortran(self._folder)
            except SetupError as failure:
                return str(failure)
            self._objects = self._folder
        is_unmodified = program.startswith("unmodified")
        return "no host BLAS and LAPACK; install libopenblas0" if is_unmodified and not _host_libraries() else None

    def contestants(self, program: str) -> dict[str, Command]:
        """By library. A program's name is one of this class's methods, and that method's argument."""
        if program not in self._built:
            kind, _, argument = program.partition(" ")
            self._built[program] = getattr(self, f"_{kind}")(argument)
        return self._built[program]

    def _build(self, name: str, library: str, *arguments: str | Path) -> dict[str, Command]:
        executable = self._folder / f"{name}-{library}"
        try:
            toolchain.compile_c("-O2", *arguments, "-lm", "-ldl", "-o", executable)
        except SetupError as failure:
            skip(f"{name} on {library}", failure)
            return {}
        return {library: Command((str(executable),), {}, has_caches=library != HOST)}

    def _our_flags(self, mode: str) -> list[str]:
        with self._lock:
            return libraries.flags(Variant(mode))

    def _on_both(self, name: str, mode: str, *inputs: str | Path) -> dict[str, Command]:
        theirs = _nvidia_flags(mode) if "cublas" in self._peers else None
        ours = self._build(name, OURS, *inputs, *self._our_flags(mode))
        return ours | (self._build(name, NVIDIA, *inputs, *theirs) if theirs else {})

    def _cuda(self, name: str) -> dict[str, Command]:
        return self._on_both(name, "cuda", *ON_HANDLE, SOURCES / f"cuda/{name}.c")

    def _profiled(self, name: str) -> dict[str, Command]:
        """clublas alone, counting its calls."""
        built = self._build(name, OURS, *ON_HANDLE, SOURCES / f"cuda/{name}.c", *self._our_flags("cuda"))
        return {library: one.setting(CLUBLAS_PROFILE="1") for library, one in built.items()}

    def _fortran(self, mode: str) -> dict[str, Command]:
        """In cuda mode, handles.c puts the program for device pointers on a handle."""
        assert self._objects
        objects: Flags = [self._objects / f"{name}.o" for name in MODULES["device" if mode == "cuda" else mode]]
        objects.append("-l:libgfortran.so.5")
        if mode != "cuda":
            return self._on_both(mode, mode, *objects)
        legacy = self._build("handles", LEGACY, *objects, *self._our_flags("device"))
        return self._on_both("handles", mode, SOURCES / "cuda/handles.c", *objects) | legacy

    def _small_calls(self, _: str) -> dict[str, Command]:
        """clublas's take turns with bare launches on its device, through the OpenCL that it has loaded."""
        platform = self._device.platform
        place = f"{cl.get_platforms().index(platform)} {platform.get_devices().index(self._device)} {cl._cl.__file__}"
        built = self._on_both("small_calls", "device", *COMMON, SOURCES / "blas/small_calls.c")
        return {name: one.setting(BESIDE=place) if name == OURS else one for name, one in built.items()}

    def _unmodified(self, way: str) -> dict[str, Command]:
        """One executable, linked to the host's libraries, and also run under `clublas run`."""
        names, source = _host_libraries(), SOURCES / "blas/host_arrays.c"
        alone = self._build(f"unmodified{way}", HOST, *COMMON, source, *(f"-l:{name}" for name in names))
        if not alone:
            return {}
        self._our_flags("blas")
        ours = Command((sys.executable, "-m", "clublas", "run", "--", *alone[HOST].words), {})
        if way == "in turns":
            return {OURS: ours.setting(BESIDE=names[0])}
        if way.isdigit():
            ours = ours.setting(CLUBLAS_OFFLOAD="always")
            return {OURS: ours.setting(CLUBLAS_MEMORY_LIMIT=way), UNCAPPED: ours}
        nvblas = self._under_nvblas(alone[HOST], names[-1]) if way == "gemm" else {}
        return {OURS: ours} | (alone if "host" in self._peers else {}) | nvblas

    def _under_nvblas(self, program: Command, blas: str) -> dict[str, Command]:
        library = next((cuda_home() / "lib64").glob("libnvblas.so*"), None)
        if not library or "cublas" not in self._peers:
            return {}
        configuration = self._folder / "nvblas.conf"
        lines = f"LOGFILE {self._folder}/nvblas.log", f"CPU_BLAS_LIB {blas}", "GPU_LIST 0", "AUTOPIN_MEM_ENABLED"
        configuration.write_text("".join(f"NVBLAS_{line}\n" for line in lines))
        search = ":".join(filter(None, (str(library.parent), os.environ.get("LD_LIBRARY_PATH"))))
        variables = {"LD_PRELOAD": library.name, "LD_LIBRARY_PATH": search, "NVBLAS_CONFIG_FILE": str(configuration)}
        return {NVBLAS: Command(program.words, variables)}

    def _host_arrays(self, _: str) -> dict[str, Command]:
        """The same program on the thunking names."""
        return self._on_both("thunking_gemm", "thunking", *COMMON, "-DTHUNKING", SOURCES / "blas/host_arrays.c")


def _host_libraries() -> list[str]:
    """The sonames of LAPACK and the BLAS, which may be one library."""
    for wanted in ["openblas"], ["lapack", "blas"]:
        if len(found := [name for name in map(ctypes.util.find_library, wanted) if name]) == len(wanted):
            return found
    return []
