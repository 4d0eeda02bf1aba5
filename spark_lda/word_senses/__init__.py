"""Word senses, induced by one HDP for each target word: Xia et al., section 2.2.1."""
