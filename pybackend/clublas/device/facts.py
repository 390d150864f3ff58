"""What OpenCL tells of a device, under the names of cudaDeviceProp's fields."""

from contextlib import suppress

import pyopencl as cl

# Each field's queries, of which the first that the driver answers counts. Most drivers know none of a vendor's.
QUERIES = {
    "totalGlobalMem": ["global_mem_size"],
    "totalConstMem": ["max_constant_buffer_size"],
    "sharedMemPerBlock": ["local_mem_size"],
    "sharedMemPerBlockOptin": ["local_mem_size"],
    "sharedMemPerMultiprocessor": ["local_mem_size"],
    "l2CacheSize": ["global_mem_cache_size"],
    "multiProcessorCount": ["max_compute_units"],
    "maxThreadsPerBlock": ["max_work_group_size"],
    "maxThreadsPerMultiProcessor": ["max_work_group_size"],
    "warpSize": ["warp_size_nv", "wavefront_width_amd", "preferred_work_group_size_multiple"],
    "integrated": ["host_unified_memory"],
    "ECCEnabled": ["error_correction_support"],
    "major": ["compute_capability_major_nv"],
    "minor": ["compute_capability_minor_nv"],
    "regsPerBlock": ["registers_per_block_nv"],
    "regsPerMultiprocessor": ["registers_per_block_nv"],
    "kernelExecTimeoutEnabled": ["kernel_exec_timeout_nv"],
    "asyncEngineCount": ["attribute_async_engine_count_nv"],
    "pciBusID": ["pci_bus_id_nv"],
    "pciDeviceID": ["pci_slot_id_nv"],
    "pciDomainID": ["pci_domain_id_nv"],
}


def facts(device: cl.Device) -> dict[str, list[int]]:
    """The elements of each field that the driver knows."""
    found = {"clockRate": [1000 * device.max_clock_frequency], "maxThreadsDim": [*device.max_work_item_sizes[:3]]}
    for field, queries in QUERIES.items():
        for query in reversed(queries):
            with suppress(cl.Error):
                found[field] = [int(getattr(device, query))]
    return found
