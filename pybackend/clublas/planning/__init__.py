"""Chooses kernels and grids, and records a call as a plan."""
