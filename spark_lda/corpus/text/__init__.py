"""Running text to terms, and labels on its tokens."""
