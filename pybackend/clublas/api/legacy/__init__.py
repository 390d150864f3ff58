"""The legacy CUBLAS helpers."""
