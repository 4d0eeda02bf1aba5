"""The public classes that fit models in memory, and answer questions about outputs."""
