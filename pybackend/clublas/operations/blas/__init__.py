"""The BLAS and its extensions."""
