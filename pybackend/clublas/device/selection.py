"""Lists the OpenCL devices, and chooses one."""

import os
import re
from contextlib import suppress

import pyopencl as cl

from clublas import settings
from clublas.device import early, folders, process
from clublas.errors import SetupError

# Open MPI, MPICH and Intel MPI, MVAPICH, Cray, Slurm. A launcher's own comes first, as it may run inside srun.
LOCAL_RANKS = (
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "PALS_LOCAL_RANKID",
    "SLURM_LOCALID",
)


def all_devices() -> list[cl.Device]:
    found: list[cl.Device] = []
    for_pocl = folders.pocl_variables()
    with process.starting_driver(), process.variables(**for_pocl), suppress(cl.Error):
        for platform in cl.get_platforms():
            with suppress(cl.Error):
                found += platform.get_devices()
    if not found and "POCL_DEVICES" in for_pocl:
        raise SetupError(
            "no folder can hold the kernel cache; "
            "set POCL_CACHE_DIR to a writable one with room, on a mount without noexec"
        )
    return found


def context_for(device: cl.Device) -> cl.Context:
    """The one that start-up has made for it, or else a new one."""
    made = early.contexts.pop(device.int_ptr, None)
    return cl.Context.from_int_ptr(made, retain=False) if made else cl.Context([device])


def is_cpu(device: cl.Device) -> bool:
    return bool(device.type & cl.device_type.CPU and not device.type & cl.device_type.GPU)


def is_gpu(device: cl.Device) -> bool:
    """Not every other device is one: an ACCELERATOR may be an FPGA, or an emulator of one."""
    return bool(device.type & cl.device_type.GPU)


def is_pocl_cpu(device: cl.Device) -> bool:
    return is_cpu(device) and "Portable Computing Language" in device.platform.name


def is_llvmpipe(device: cl.Device) -> bool:
    """Mesa's software rasteriser, which runs work-items in a CPU's vector lanes."""
    return device.name.startswith("llvmpipe")


def is_old_llvmpipe(device: cl.Device) -> bool:
    """In Mesa 22.3 it leaves a work-item's loops after 65,535 rounds in all, and crashes on a kernel that indexes its
    arguments. In 25.0 it does neither."""
    return is_llvmpipe(device) and bool(re.match(r"2[2-4]\.", device.driver_version))


def has_fp64(device: cl.Device) -> bool:
    return "cl_khr_fp64" in device.extensions.split()


def _merit(device: cl.Device) -> tuple[bool, bool, bool, bool, bool, int]:
    """What makes a device better, weightiest first. Devices that differ in the last alone are peers."""
    is_software, discrete = is_llvmpipe(device), not device.host_unified_memory
    kind = is_gpu(device) and not is_software, is_cpu(device) and not is_software, is_software
    return *kind, has_fp64(device), discrete, device.max_compute_units * device.max_clock_frequency


def local_rank() -> int:
    ranks = (os.environ.get(name, "").strip() for name in LOCAL_RANKS)
    return next((int(rank) for rank in ranks if rank.isdecimal()), 0)


def _matches(devices: list[cl.Device], wanted: str) -> list[int]:
    """An index, or part of a name. One digit is always an index, since nearly every name holds one."""
    indexed = [index for index in range(len(devices)) if re.fullmatch(f"0*{index}", wanted)]
    if indexed or re.fullmatch("[0-9]", wanted):
        return indexed
    return [index for index, device in enumerate(devices) if wanted in " ".join(device.name.casefold().split())]


def peers_among(devices: list[cl.Device]) -> list[int]:
    """The indices of the best kind of device that CLUBLAS_DEVICE allows, fastest first."""
    if not devices:
        raise SetupError(
            "no OpenCL device found; install your GPU's OpenCL driver, or for the CPU pocl-opencl-icd "
            "(without root: pip install 'pyopencl[pocl]')"
        )
    matches = _matches(devices, " ".join(settings.text("CLUBLAS_DEVICE").casefold().split()))
    if not matches:
        valid = ", ".join(f"{index} ({device.name.strip()})" for index, device in enumerate(devices))
        raise SetupError(
            f"{settings.quoted('CLUBLAS_DEVICE')}, which matches no device; valid values: {valid}, or part of a name"
        )
    best = max((devices[index] for index in matches), key=_merit)
    alike = (index for index in matches if _merit(devices[index])[:-1] == _merit(best)[:-1])
    peers = [index for index in alike if devices[index].platform == best.platform]
    return sorted(peers, key=lambda index: _merit(devices[index]), reverse=True)


def choose(devices: list[cl.Device]) -> int:
    """The index of the device to use. Ranks on a node take turns among the peers."""
    peers = peers_among(devices)
    return peers[local_rank() % len(peers)]
