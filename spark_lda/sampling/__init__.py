"""The mathematics: Numba kernels over plain arrays. Nothing here imports Spark."""
