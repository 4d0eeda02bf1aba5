import os

import pytest
from hypothesis import settings

from spark_lda.engines.spark.session import session
from spark_lda.settings import ReadingSettings
from tests import jobs

settings.register_profile("seeded", deadline=None, derandomize=True, database=None)
settings.load_profile("seeded")

os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
# Jobs this small are over before the optimising compiler has repaid its time.
os.environ["JAVA_TOOL_OPTIONS"] = "-XX:TieredStopAtLevel=1"


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    conf = {"spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse"))}
    conf["spark.sql.shuffle.partitions"] = "2"
    with session("tests", ReadingSettings(master="local[2]", conf=conf)) as running:
        yield running


@pytest.fixture(scope="session")
def pairs(tmp_path_factory):
    return jobs.write(tmp_path_factory.mktemp("pairs") / "pairs.parquet", jobs.planted_pairs())


@pytest.fixture(scope="session")
def reference(spark, pairs, tmp_path_factory):
    """An undisturbed run with ``jobs.STANDARD``. Tests that change it take a ``finished`` copy."""
    output = tmp_path_factory.mktemp("reference") / "model"
    jobs.generalize(pairs, output)
    return output


@pytest.fixture
def finished(reference, tmp_path):
    return jobs.copy(reference, tmp_path / "model")
