"""General knowledge from a model of (relation, argument) pairs: Van Durme and Gildea (2009)."""
