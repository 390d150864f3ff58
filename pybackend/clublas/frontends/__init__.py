"""Turns a request into operands: device pointers, host arrays, or a caller's buffers."""
