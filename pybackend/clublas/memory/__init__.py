"""Allocations, workspace and pinned memory."""
