"""Results against gold labels."""
