"""Pretrained neural models: fetching them, running them, and passes that apply them."""
