"""Programs that do a whole job with another tool. Each runs as a process of its own."""
