"""For each family of kernels: the choice of one, and its arguments."""
