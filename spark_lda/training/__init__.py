"""Run one chain over the shards, however it is carried, and never lose it."""
