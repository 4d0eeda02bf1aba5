"""Files on any file system, and the rules of an output folder."""
