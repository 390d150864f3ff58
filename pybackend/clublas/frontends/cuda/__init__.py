"""cuda mode: the CUDA runtime, and routines on cuBLAS's and cuSOLVER's handles."""
