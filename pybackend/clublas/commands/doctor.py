"""`clublas doctor`: every check runs that can, so that one visit names all that is missing."""

import shlex
import shutil
import subprocess
import tempfile
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from clublas import settings, unit
from clublas.api.start import load
from clublas.build import libraries, toolchain
from clublas.build.variants import Variant
from clublas.errors import Failure, SetupError
from clublas.resources import folder

if TYPE_CHECKING:  # it is imported late, so that its absence is a finding
    import pyopencl as cl

SELF_CHECK_SECONDS = 300


def _line(verdict: str, subject: str, detail: object) -> None:
    print(f"{verdict:8}{subject}: {detail}", flush=True)


def _check(subject: str, probe: Callable[[], object]) -> bool:
    try:
        _line("ok", subject, probe())
    except Failure as failure:
        _line("FAILED", subject, failure)
        return False
    return True


def _kernel_set(device: "cl.Device") -> str:
    from clublas.device import tuning

    kind = tuning.kind_of(device)
    abilities = tuning.built_in(kind)["device"]["s"]
    name = "portable" if kind == "gpu" else kind
    trust = "; each is checked against the portable ones at first use" if abilities["ptx"] else ""
    return f"{name}, with CLUBLAS_KERNELS={settings.kernels()}{'' if abilities.get('is_proven') else trust}"


def _note_tuning(device: "cl.Device") -> None:
    from clublas.device import tuning

    built_in, path = f"the built-in parameters for {tuning.kind_of(device)}", tuning.stored_path(device)
    try:
        tuned = ", ".join(tuning.applicable(device)).upper()
    except SetupError as damage:
        _line("note", "tuning", f"{damage}. Using {built_in}")
    else:
        stored = f"{path} for GEMM in {tuned}; otherwise {built_in}"
        _line("ok", "tuning", stored if tuned else f"{built_in}; `clublas tune` would write {path}")


def _list_devices() -> bool:
    """Prints them and the chosen one's tuning, and returns whether that one has double precision."""
    try:
        load()
        from clublas.device import selection
    except ImportError as error:
        raise SetupError(f"pyopencl will not load ({error}); run pip install --force-reinstall pyopencl") from error
    devices, chosen = selection.all_devices(), None
    try:
        chosen = selection.choose(devices)
    finally:  # the list matters most when CLUBLAS_DEVICE matches nothing
        for index, device in enumerate(devices):
            kind = "CPU" if selection.is_cpu(device) else "GPU" if selection.is_gpu(device) else "accelerator"
            facts = (
                f"{kind}, {device.global_mem_size / 2**30:.1f} GiB, {'' if selection.has_fp64(device) else 'no '}fp64"
            )
            mark = "chosen" if index == chosen else ""
            _line(mark, f"device {index}", f"{device.name.strip()} ({facts}; {device.platform.name.strip()})")
    if not any(map(selection.is_gpu, devices)):
        _line("note", "GPU", "none found; if there is one, install its vendor's OpenCL driver")
    numbers = (f"{number} is device {index}" for number, index in enumerate(selection.peers_among(devices)))
    _line("ok", "cuda mode's numbers", ", ".join(numbers))
    _line("ok", "kernel set", _kernel_set(devices[chosen]))
    _note_tuning(devices[chosen])
    return selection.has_fp64(devices[chosen])


def _libraries() -> str:
    libraries.flags(Variant())
    return f"build {unit.build_id()} in {unit.folder()}; programs link from {settings.home()}"


def _self_check(real: str) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        program, letter = Path(scratch, "self_check"), "s" if real == "float" else "d"
        source = folder("fortran_iface") / "cublas/self_check.c"
        names = f"-DREAL={real}", f"-DLOWER={letter}", f"-DUPPER={letter.upper()}"
        toolchain.compile_c(*names, source, *libraries.flags(Variant()), "-o", program)
        try:
            done = subprocess.run([program], capture_output=True, errors="replace", timeout=SELF_CHECK_SECONDS)
        except subprocess.TimeoutExpired as error:
            raise SetupError("the device never answered; choose another with CLUBLAS_DEVICE") from error
        except OSError as error:
            raise SetupError(f"a program in {scratch} will not run ({error.strerror}); set TMPDIR") from error
    families, said = done.stdout.split(), done.stderr.splitlines()
    where = f"{families[-1]} kernels: " if families else ""
    if done.returncode < 0:
        remedy = "update the driver, or set CLUBLAS_DEVICE to another"
        raise SetupError(f"{where}signal {-done.returncode} ended it; {remedy}")
    if done.returncode:
        raise SetupError(where + (said or ["it failed"])[-1].removeprefix("clublas: "))
    for line in said:  # such as that the portable kernels stood in
        if line.startswith("clublas: ") and "no GPU found" not in line:
            _line("note", "self-check", line.removeprefix("clublas: "))
    return f"a linked program got exact results from each kernel family: {', '.join(families)}"


def _note_kernels(letters: str) -> None:
    """Judges by the first of the calls that `clublas warm` rehearses for each routine."""
    from clublas.commands import survey
    from clublas.device.device import Device
    from clublas.device.selection import all_devices, choose, context_for
    from clublas.streams.stream import Stream

    devices = all_devices()
    chosen = devices[choose(devices)]
    device = Device(context_for(chosen), chosen, settings.memory_limit())
    calls, cold = survey.Survey(Stream(device)), ""
    for letter in letters:
        recipes = (recipe for routine in survey.warmable(letter) for recipe in calls.of_routine(routine, calls=1))
        if not all(map(device.kernels.compiler.is_cached, recipes)):
            cold += letter
    calls.close()
    if cold:
        command = "clublas warm" if cold == letters else f"clublas warm --precisions {cold}"
        _line("note", "kernels", f"first calls in {', '.join(cold.upper())} may wait for the compiler; run `{command}`")
    else:
        _line("ok", "kernels", "the common ones are compiled, so `clublas warm` is not needed")


def _note_optional_parts() -> None:
    if not any(map(shutil.which, ("gfortran", "flang", "flang-new", "ifx", "ifort", "nvfortran"))):
        _line("note", "Fortran compiler", "none found; install gfortran")
    if not shutil.which("ldd"):
        _line("note", "ldd", "not found; `clublas run --cuda` needs it; install libc-bin")
    for subject, arguments, remedy in (
        ("host BLAS", ["-l:libblas.so.3"], "--mode blas sends small calls to one; install libopenblas0"),
        (
            "OpenCL headers and library",
            ["-include", "CL/cl.h", "-lOpenCL"],
            "--mode clblas and clblast need them; install ocl-icd-opencl-dev",
        ),
    ):
        with tempfile.TemporaryDirectory() as scratch:
            try:
                toolchain.compile_c("-shared", "-xc", "/dev/null", *arguments, "-o", Path(scratch, "probe"))
            except Failure:
                _line("note", subject, f"not found; {remedy}")


def main(arguments: Namespace) -> int:
    print(f"clublas {version('clublas')}, Python {toolchain.VERSION}")
    has_compiler = _check("C compiler", lambda: shlex.join(toolchain.compiler()))
    is_built = _check("libraries", _libraries) and has_compiler
    if is_built:
        _note_optional_parts()
    try:
        has_fp64 = _list_devices()
    except Failure as failure:
        _line("FAILED", "device", failure)
        return 1
    if not has_fp64:
        _line("note", "double precision", "this device has none; for D and Z routines set CLUBLAS_DEVICE to another")
    if not is_built:
        return 1
    reals = ["float", "double"] if has_fp64 else ["float"]
    if not all(_check(f"self-check in {real}", partial(_self_check, real)) for real in reals):
        return 1
    _note_kernels("sdcz" if has_fp64 else "sc")
    return 0
