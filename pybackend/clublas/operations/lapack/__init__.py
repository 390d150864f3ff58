"""Factorisations, and solving with them."""
