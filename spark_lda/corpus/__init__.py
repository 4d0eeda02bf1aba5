"""From checked input to a vocabulary and shards, on Spark."""
