"""One HTML page that shows an output."""
