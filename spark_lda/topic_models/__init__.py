"""LDA: training it, its tables, and inference on new documents."""
