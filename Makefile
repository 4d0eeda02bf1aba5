PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# Where this machine has no Java for Spark, `make java` puts one here.
OWN_JAVA := $(abspath $(VENV))-java
WITH_JAVA = if [ -d $(OWN_JAVA)/lib/jvm ]; then export JAVA_HOME=$(OWN_JAVA)/lib/jvm; fi;
CONDA = $$(command -v micromamba || command -v mamba || command -v conda)

.PHONY: demo test test-slow lint test-spark-3.5 test-spark-3.5-fresh test-s3 test-hadoop test-hosts test-context test-benchmarks benchmark python java weed

demo: $(VENV)/.core
	$(BIN)/spark-lda generalize --input examples/pairs.tsv --output out/demo --topics 8 --overwrite
	$(BIN)/spark-lda topics --input examples/messages.csv --output out/topics --topics 5 --overwrite

test: java $(VENV)/.test
	$(WITH_JAVA) $(BIN)/python -m pytest --numprocesses 2 --dist loadgroup

test-slow: java $(VENV)/.test
	$(WITH_JAVA) $(BIN)/python -m pytest --numprocesses 2 --dist loadgroup -m slow

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# At the lower bound of every dependency, in an environment of its own: the end-to-end tests, and
# those that lean hardest on Arrow, NumPy and SciPy.
OLDEST := $(VENV)-oldest
TESTS_3_5 ?= -m 'oldest_spark and not context'
TESTS_OLDEST := tests/storage/test_saved_formats.py tests/corpus/text tests/lda/test_steering.py \
	tests/storage/test_object_stores.py tests/corpus/reading/test_saved_tables.py \
	tests/reporting/test_report.py::test_a_long_list_is_cut_and_the_page_says_so
test-spark-3.5 test-spark-3.5-fresh: SPARK := 3.5
test-spark-3.5: java
	$(PYTHON) -m venv $(OLDEST)
	$(OLDEST)/bin/pip install --quiet --constraint tests/oldest-versions.txt --editable '.[test]'
	$(WITH_JAVA) $(OLDEST)/bin/python -m pytest $(TESTS_3_5)
	$(WITH_JAVA) $(OLDEST)/bin/python -m pytest -m 'not (oldest_spark or slow or context)' $(TESTS_OLDEST)

# Spark 3.5 with the newest of all else, as a fresh environment on EMR or Dataproc has it.
test-spark-3.5-fresh: java
	$(PYTHON) -m venv $(VENV)-spark-3.5
	$(VENV)-spark-3.5/bin/pip install --quiet 'pyspark==3.5.*' --editable '.[test]'
	$(WITH_JAVA) $(VENV)-spark-3.5/bin/python -m pytest $(TESTS_3_5) tests/engines/test_engines.py

# SeaweedFS, for its S3 server. Without a `weed` on PATH it takes conda-forge's.
OWN_S3 := $(abspath $(VENV))-s3
WITH_WEED = export PATH="$$PATH:$(OWN_S3)/bin";
weed:
	@$(WITH_WEED) command -v weed > /dev/null || { \
	conda=$(CONDA) || { echo "Put SeaweedFS's weed, or a conda, on PATH." >&2; exit 1; }; \
	"$$conda" create --quiet --yes --prefix $(OWN_S3) --override-channels --channel conda-forge seaweedfs; }

test-s3: weed $(VENV)/.test
	$(WITH_WEED) $(BIN)/python -m pytest -m s3 tests/storage/test_s3.py

# Jobs on HDFS, YARN and s3a://, with the image's versions of Python packages and jars. The packed
# environment has no PySpark, because spark-submit sends its own. Nor has it files that no job loads,
# because YARN without its native library starts a process for each file that it unpacks.
LEFT_OUT := pyspark pip setuptools hypothesis _pytest pyarrow/include pandas/tests scipy/*/tests numba/*tests
HADOOP := $(abspath $(VENV))-hadoop
CONNECTORS = $(shell sed -nE 's/^ +([a-z0-9.]+:[a-z0-9-]+:[0-9.]+)[ ;].*/\1/p' docker/Dockerfile)
HADOOP_VERSION = $(lastword $(subst :, ,$(filter org.apache.hadoop:%,$(CONNECTORS))))
MAVEN := PATH="$$PATH:$(HADOOP)/maven/bin" mvn --batch-mode --quiet --strict-checksums org.apache.maven.plugins:maven-dependency-plugin:3.8.1
test-hadoop: java weed $(HADOOP)/.jars
	$(PYTHON) -m venv $(HADOOP)/env
	$(HADOOP)/env/bin/pip install --quiet --constraint docker/constraints.txt . hypothesis pytest pytest-xdist venv-pack
	$(HADOOP)/env/bin/venv-pack --quiet --force --prefix $(HADOOP)/env --output $(HADOOP)/env.tar.gz \
		--compress-level 1 $(foreach name,$(LEFT_OUT),--exclude 'lib/*/site-packages/$(name)/*')
	$(WITH_JAVA) $(WITH_WEED) $(HADOOP)/env/bin/python -m pytest -m hadoop tests/hadoop

$(HADOOP)/.jars: docker/Dockerfile tests/hadoop/pom.xml | java
	@command -v mvn > /dev/null || { conda=$(CONDA) || { echo "Put Maven, or a conda, on PATH." >&2; exit 1; }; \
	"$$conda" create --quiet --yes --prefix $(HADOOP)/maven --override-channels --channel conda-forge maven; }
	rm -rf $(HADOOP)/minicluster $(HADOOP)/connectors
	$(WITH_JAVA) $(MAVEN):copy-dependencies --file tests/hadoop/pom.xml \
		-Dhadoop.version=$(HADOOP_VERSION) -DoutputDirectory=$(HADOOP)/minicluster
	$(WITH_JAVA) for jar in $(CONNECTORS); do \
		$(MAVEN):copy -Dartifact=$$jar -DoutputDirectory=$(HADOOP)/connectors || exit 1; done
	@touch $@

# A cluster on three hosts in network namespaces, with HDFS. It needs Linux and root.
test-hosts: java $(VENV)/.test $(HADOOP)/.jars
	@for tool in ip nft vde_switch wirefilter; do command -v $$tool > /dev/null || { apt-get update --quiet=2 && \
	DEBIAN_FRONTEND=noninteractive apt-get install --quiet=2 --no-install-recommends iproute2 nftables vde2 vde-wirefilter; } || exit 1; done
	$(WITH_JAVA) MINICLUSTER_JARS=$(HADOOP)/minicluster $(BIN)/python -m pytest -m hosts tests/engines/test_hosts.py

# Senses and topics from small real models, which it downloads. TORCH may name a lighter build.
TORCH ?= torch
test-context: java $(VENV)/.test
	$(BIN)/pip install --quiet '$(TORCH)' --editable '.[context,embeddings]'
	$(WITH_JAVA) $(BIN)/python -m pytest -m context

# Each benchmark once, on tiny made-up corpora.
test-benchmarks: java $(VENV)/.test $(VENV)/.benchmarks
	$(WITH_JAVA) $(BIN)/python -m pytest -m benchmarks tests/benchmarks

# make benchmark NAMES=kernel DATA=~/corpora MALLET=~/mallet
benchmark: $(VENV)/.benchmarks
	$(WITH_JAVA) $(BIN)/python -m benchmarks $(NAMES) $(if $(DATA),--data $(DATA)) $(if $(MALLET),--mallet $(MALLET))

python:
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else "Install Python 3.11 or newer, and name it: make PYTHON=python3.11")'

# OpenJDK from conda-forge, if a conda is at hand. Otherwise this stops, with the line to run.
java: python
	@$(WITH_JAVA) $(PYTHON) -I spark_lda/engines/spark/java.py $(SPARK) 2> /dev/null && exit; \
	conda=$(CONDA) && \
	"$$conda" create --quiet --yes --prefix $(OWN_JAVA) --override-channels --channel conda-forge openjdk=17; \
	$(WITH_JAVA) $(PYTHON) -I spark_lda/engines/spark/java.py $(SPARK)

$(VENV)/.core: pyproject.toml | python
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/.test $(VENV)/.benchmarks: $(VENV)/.%: $(VENV)/.core
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@
