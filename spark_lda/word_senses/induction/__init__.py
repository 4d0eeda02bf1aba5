"""Induce the senses of many words, and tag their uses."""
