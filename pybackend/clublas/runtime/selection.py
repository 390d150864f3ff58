"""Lists the OpenCL devices, and chooses one."""

import os
from contextlib import suppress

import pyopencl as cl

from clublas import settings
from clublas.errors import SetupError
from clublas.runtime import process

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
    for_pocl = process.pocl_variables()
    with process.starting_driver(), process.variables(**for_pocl), suppress(cl.Error):
        for platform in cl.get_platforms():
            with suppress(cl.Error):
                found += platform.get_devices()
    if not found and "POCL_DEVICES" in for_pocl:
        raise SetupError("no folder has room for the kernel cache; set POCL_CACHE_DIR to a writable one")
    return found


def is_cpu(device: cl.Device) -> bool:
    return bool(device.type & cl.device_type.CPU and not device.type & cl.device_type.GPU)


def has_fp64(device: cl.Device) -> bool:
    return "cl_khr_fp64" in device.extensions.split()


def _merit(device: cl.Device) -> tuple[bool, bool, bool, int]:
    discrete = not device.host_unified_memory
    return not is_cpu(device), has_fp64(device), discrete, device.max_compute_units * device.max_clock_frequency


def _local_rank() -> int:
    ranks = (os.environ.get(name, "").strip() for name in LOCAL_RANKS)
    return next((int(rank) for rank in ranks if rank.isdecimal()), 0)


def choose(devices: list[cl.Device]) -> int:
    """The index of the device to use. Ranks on a node take turns among the best that CLUBLAS_DEVICE allows."""
    if not devices:
        raise SetupError(
            "no OpenCL device found; install your GPU's OpenCL driver, or for the CPU pocl-opencl-icd "
            "(without root: pip install 'pyopencl[pocl]')"
        )
    wanted = " ".join(settings.text("CLUBLAS_DEVICE").casefold().split())
    if wanted.isdecimal():
        matches = [index for index in range(len(devices)) if str(index) == (wanted.lstrip("0") or "0")]
    else:
        matches = [index for index, device in enumerate(devices) if wanted in " ".join(device.name.casefold().split())]
    if not matches:
        valid = ", ".join(f"{index} ({device.name.strip()})" for index, device in enumerate(devices))
        raise SetupError(
            f"{settings.quoted('CLUBLAS_DEVICE')}, which matches no device; valid values: {valid}, or part of a name"
        )
    best = max((devices[index] for index in matches), key=_merit)
    peers = [i for i in matches if devices[i].platform == best.platform and _merit(devices[i])[:3] == _merit(best)[:3]]
    peers.sort(key=lambda index: _merit(devices[index]), reverse=True)
    return peers[_local_rank() % len(peers)]
