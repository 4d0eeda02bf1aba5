"""Translate each sense, from its tagged uses and the documents that are linked to theirs."""
