"""A topic model as tables: its probabilities, and writing and reading them."""
