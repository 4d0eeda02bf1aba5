"""The two engines, which carry a job's steps and know nothing of its model."""
