"""What all kernels are made of: compiling, vector instructions and random numbers."""
