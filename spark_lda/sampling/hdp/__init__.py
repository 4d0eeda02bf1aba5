"""Gibbs kernels for the hierarchical Dirichlet process (HDP) of one word's senses."""
