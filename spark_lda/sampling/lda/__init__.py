"""Collapsed Gibbs kernels for LDA."""
