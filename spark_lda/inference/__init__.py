"""New documents under a saved topic model. Only ``jobs`` needs Spark."""
