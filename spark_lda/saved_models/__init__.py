"""The public classes that answer questions about an output, with no Spark."""
