"""The rules of an output folder, for every job: what may be replaced, when, and by whom."""
