"""Spark itself: starting it, its file systems, and moving Arrow data through it."""
