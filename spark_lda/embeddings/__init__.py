"""Documents as vectors: where they come from, and how they join the shards."""
