"""Reads the tables in symbol_maps."""
