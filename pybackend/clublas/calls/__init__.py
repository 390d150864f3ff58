"""Holds `start`, the name by which released libraries enter Python."""
