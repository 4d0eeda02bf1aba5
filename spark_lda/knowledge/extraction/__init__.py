"""From parses or running text to (relation, argument) pairs."""
