"""The one strict way in: files to checked Arrow tables, or to problems that name their place."""
