"""Symbols, tracing and encoding."""
