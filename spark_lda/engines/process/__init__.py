"""The process engine: tasks are threads, and rows stay in memory. It needs no Java."""
