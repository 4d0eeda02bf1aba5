PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint test-spark-3.5 benchmark java

demo: $(VENV)/.core
	$(BIN)/spark-lda generalize --input examples/pairs.tsv --output out/demo --topics 8 --overwrite

test: $(VENV)/.test
	$(BIN)/python -m pytest

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# The end-to-end tests on the oldest Spark, in an environment of its own.
TESTS_3_5 ?= -m oldest_spark
test-spark-3.5: | java
	$(PYTHON) -m venv $(VENV)-spark-3.5
	$(VENV)-spark-3.5/bin/pip install --quiet 'pyspark==3.5.*' --editable '.[test]'
	$(VENV)-spark-3.5/bin/python -m pytest $(TESTS_3_5)

# make benchmark NAMES=kernel DATA=~/corpora MALLET=~/mallet
benchmark: $(VENV)/.benchmarks
	$(BIN)/python -m benchmarks $(NAMES) $(if $(DATA),--data $(DATA)) $(if $(MALLET),--mallet $(MALLET))

java:
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else "Install Python 3.11 or newer, and name it: make PYTHON=python3.11")'
	@$(PYTHON) -I spark_lda/engines/spark/java.py

$(VENV)/.core: pyproject.toml | java
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/.test $(VENV)/.benchmarks: $(VENV)/.%: $(VENV)/.core
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@
