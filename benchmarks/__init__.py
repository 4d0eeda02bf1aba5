"""Speed, memory and quality beside other tools: python -m benchmarks --help."""
