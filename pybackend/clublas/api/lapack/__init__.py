"""LAPACK's names, on host arrays."""
