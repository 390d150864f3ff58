"""Queues with their workspace, and the order between them."""
