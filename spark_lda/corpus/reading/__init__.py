"""Files and frames to checked Arrow tables, or to problems that name their place."""
