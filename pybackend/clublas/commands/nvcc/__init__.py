"""The cuda tree's bin/nvcc. A build starts it for every file, so it imports only the standard library."""
