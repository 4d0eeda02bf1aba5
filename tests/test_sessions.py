"""A job leaves Spark as it found it."""

import sys
from concurrent.futures import ThreadPoolExecutor

from tests import jobs

TWO_JOBS = """
import os
from spark_lda.engines.spark.session import session

with session("first", "local[1]", {"spark.lda.own": "1"}) as spark:
    assert spark.conf.get("spark.lda.own") == "1"
assert "PYSPARK_PYTHON" not in os.environ
with session("second", None, {}) as spark:
    print("found:", spark.sparkContext.master, spark.conf.get("spark.lda.own", None))
    assert spark.range(3).count() == 3
"""


def test_a_job_in_a_thread_uses_the_callers_session_and_leaves_it_running(spark, pairs, tmp_path):
    with ThreadPoolExecutor() as pool:
        manifest = pool.submit(jobs.generalize, pairs, tmp_path / "m", sweeps=9).result()
    assert manifest["settings"]["master"] == "local[2]"
    assert spark.range(3).count() == 3


def test_one_jobs_master_and_conf_do_not_reach_the_next(tmp_path):
    assert "found: local[*] None" in jobs.run(sys.executable, "-c", TWO_JOBS, log=tmp_path / "log")
