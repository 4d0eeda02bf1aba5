"""One HTML page that shows an output, with no Spark."""
