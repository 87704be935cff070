"""Compiling with numba, vectors of lanes, and matrix products."""
