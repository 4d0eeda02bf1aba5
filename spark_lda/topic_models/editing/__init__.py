"""Editing a saved topic model: where each topic goes, and the tables that follow."""
