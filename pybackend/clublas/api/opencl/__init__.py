"""clBLAS and CLBlast, on the caller's own queues and buffers."""
