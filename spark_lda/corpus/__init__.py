"""From files to shards: reading, tokenising, the vocabulary and the input's hash."""
