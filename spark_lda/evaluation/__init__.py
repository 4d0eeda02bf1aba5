"""Score topics and senses against gold labels."""
