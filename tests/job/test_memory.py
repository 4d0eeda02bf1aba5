"""What a job makes of too little memory: beforehand, and when it runs out."""

import errno
import gzip
import json
import socket
import subprocess
import sys

import numba
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from py4j.clientserver import JavaClient, JavaParameters, PythonParameters
from py4j.java_gateway import GatewayProperty

from spark_lda import EditSettings, RunError, TopicsSettings, UsageError
from spark_lda.corpus.reading.files import decoded_size
from spark_lda.corpus.reading.listing import Listing
from spark_lda.engines import machine
from spark_lda.errors import explaining_storage, outcome
from spark_lda.job import engine_choice
from spark_lda.lda.samplers.exact import ExactSampler
from spark_lda.storage.location import Location
from tests import jobs

TOO_MUCH = 2**60
TEXT = "heron egret stork crane " * 20


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_a_model_past_ulimit_is_refused_before_sampling(tmp_path):
    rows = "".join(f"r{n % 3},a{n},30000000\n" for n in range(12))
    (tmp_path / "in.csv").write_text("relation,argument,count\n" + rows)
    flags = jobs.flags(
        input=tmp_path / "in.csv", output=tmp_path / "out", status_file=tmp_path / "s", sweeps=5
    )
    limited = ["sh", "-c", 'ulimit -v 4000000 && exec "$@"', "sh", sys.executable]
    done = subprocess.run([*limited, "-m", "spark_lda", "generalize", *flags], capture_output=True)
    status = json.loads((tmp_path / "s").read_text())
    assert (done.returncode, status["retry"]) == (2, False)
    assert "MiB of memory for its 360,000,000 tokens" in status["message"]


@pytest.mark.parametrize(
    "allocate",
    [
        lambda: np.empty(TOO_MUCH, np.uint8),
        lambda: pa.allocate_buffer(TOO_MUCH),
        lambda: numba.njit(lambda size: np.empty(size, np.uint8))(TOO_MUCH),
    ],
    ids=["NumPy", "Arrow", "Numba"],
)
def test_memory_that_runs_out_in_sampling_is_not_retried(allocate, pairs, tmp_path, monkeypatch):
    monkeypatch.setattr(ExactSampler, "counts", lambda *_: allocate())
    with pytest.raises(UsageError, match=r"Memory ran out.*--topics"):
        jobs.generalize(pairs, tmp_path / "out", status_file=str(tmp_path / "s"))
    status = json.loads((tmp_path / "s").read_text())
    assert (status["status"], status["retry"]) == (2, False)


def test_so_is_memory_that_runs_out_in_any_task(engine):
    def step(batches):
        yield pa.record_batch({"id": np.empty(2**57, np.int64)})

    with pytest.raises(UsageError, match="Unable to allocate"), explaining_storage():
        engine.numbered(1).map(step, pa.schema({"id": pa.int64()})).collect()


@pytest.mark.parametrize(
    ("error", "status", "advice"),
    [
        (Exception("Lost task: java.lang.OutOfMemoryError: Java heap space"), 2, "driver.memory"),
        (Exception("org.apache.spark.memory.SparkOutOfMemoryError: [UNABLE"), 2, "driver.memory"),
        (OSError(errno.ENOMEM, "Cannot allocate memory"), 2, "ulimit -v"),
        (Exception("java.lang.OutOfMemoryError: unable to create native thread"), 1, "Sampling"),
        (OSError("no such file: MemoryError.csv"), 1, "Sampling"),
    ],
)
def test_the_cause_of_a_failure_decides_its_status(error, status, advice):
    wrapped = RunError("Sampling failed.")
    wrapped.__cause__ = error
    assert outcome(wrapped)[0] == status
    assert advice in outcome(wrapped)[1]


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/batch/job/step",
            {"batch/job/step/memory.max": "max", "batch/job/memory.max": "9000"}
            | {"batch/memory.max": "5000", "batch/job/cpu.max": "50000 100000"},
        ),
        (
            "4:memory:/batch/job\n3:cpu,cpuacct:/batch\n0::/",
            {"memory/batch/job/memory.limit_in_bytes": "5000"}
            | {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}
            | {"cpu/batch/cpu.cfs_quota_us": "100000", "cpu/batch/cpu.cfs_period_us": "100000"},
        ),
        ("0::/seen/from/the/host", {"memory.max": "5000", "cpu.max": "100000 100000"}),
    ],
)
def test_the_tightest_cgroup_binds(membership, files, tmp_path, monkeypatch):
    for name, content in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content + "\n")
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "membership")
    assert (machine.machine_memory(), machine.machine_cores()) == (5000, 1)


@pytest.mark.parametrize("kind", ["text", "tokens", "nested", "gzip", "parts"])
def test_auto_judges_a_repetitive_input_by_what_it_decodes_to(kind, tmp_path, monkeypatch):
    rows, folder = 20_000, tmp_path / "in"
    folder.mkdir()
    if kind == "gzip":
        (folder / "a.txt.gz").write_bytes(gzip.compress(f"{TEXT}\n".encode() * rows))
    else:
        value = {"tokens": TEXT.split(), "nested": {"body": TEXT}}.get(kind, TEXT)
        parts = 10 if kind == "parts" else 1
        table = pa.table({"text": pa.repeat(value, rows // parts)})
        for part in range(parts):
            pq.write_table(table, folder / f"{part}.parquet", row_group_size=7000)
    files = Listing.of(Location.of(str(folder))).files
    assert sum(file.size for file in files) < rows * len(TEXT) / 10
    assert decoded_size(files) == pytest.approx((rows * len(TEXT), rows), rel=0.2)
    monkeypatch.setattr(engine_choice, "machine_memory", lambda: 100 * 2**20)
    monkeypatch.setattr(engine_choice, "_spark_is_at_hand", lambda *_: None)
    settings = TopicsSettings(input=str(folder), output=str(tmp_path / "out"))
    assert engine_choice.choose(settings, None, None)[0] == "spark"


def test_auto_counts_the_input_that_a_split_reads_and_the_vectors_that_a_job_makes(monkeypatch):
    monkeypatch.chdir(jobs.ROOT / "tests/fixtures/format-3/runs")
    monkeypatch.setattr(engine_choice, "_spark_is_at_hand", lambda *_: None)

    def chosen(memory, settings):
        monkeypatch.setattr(engine_choice, "machine_memory", lambda: memory)
        return engine_choice.choose(settings, None, None)[0]

    edit = {"model": "topics-frozen", "output": "out"}
    assert chosen(400_000, EditSettings(split=[0], **edit)) == "spark"
    assert chosen(400_000, EditSettings(drop=[0], **edit)) == "process"
    train = {"input": "inputs/texts.jsonl", "output": "out"}
    assert chosen(800_000, TopicsSettings(embedding_model="any", **train)) == "spark"
    assert chosen(800_000, TopicsSettings(**train)) == "process"


@pytest.mark.parametrize("name", ["a.parquet", "a.csv.gz"])
def test_a_damaged_file_is_left_for_the_reader_to_explain(name, tmp_path):
    (tmp_path / name).write_bytes(b"not what its name says")
    assert decoded_size(Listing.of(Location.of(str(tmp_path))).files) == (22, 0)


def test_without_java_a_large_input_runs_here_if_it_fits_at_all(tmp_path, monkeypatch):
    (tmp_path / "in.txt").write_text(TEXT * 100)
    settings = TopicsSettings(input=str(tmp_path / "in.txt"), output=str(tmp_path / "out"))
    monkeypatch.setattr(engine_choice, "_spark_is_at_hand", lambda *_: None)
    monkeypatch.setattr(engine_choice, "java_problem", lambda: "There is no Java.")
    monkeypatch.setattr(engine_choice, "machine_memory", lambda: 600_000)
    assert engine_choice.choose(settings, None, None)[0] == "process"
    monkeypatch.setattr(engine_choice, "machine_memory", lambda: 400_000)
    with pytest.raises(UsageError, match=r"would take about .* There is no Java"):
        engine_choice.choose(settings, None, None)


def test_an_error_whose_jvm_has_died_still_has_an_outcome():
    class JavaError(Exception):
        def __str__(self):
            raise ConnectionRefusedError

    with pytest.raises(JavaError) as caught, explaining_storage():
        raise JavaError
    assert "JVM has stopped" in outcome(caught.value)[1]


def test_a_call_to_a_jvm_that_has_died_is_no_failure_of_storage():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        parameters = JavaParameters(port=unheard.getsockname()[1])
        with pytest.raises(RunError, match="JVM has stopped"), explaining_storage():
            JavaClient(parameters, PythonParameters(), GatewayProperty(False, None)).send_command(
                ""
            )
