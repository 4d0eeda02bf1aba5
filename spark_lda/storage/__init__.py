"""Files on any file system, behind one interface: ``Location``."""
