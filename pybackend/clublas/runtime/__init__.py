"""Devices, streams, memory and transfers: the only importer of pyopencl on the call path."""
