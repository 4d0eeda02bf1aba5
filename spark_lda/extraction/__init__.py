"""From dependency parses to (relation, argument) pairs."""
