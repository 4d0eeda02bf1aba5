"""The ``Link`` of a long-lived Spark task: to the other tasks of its stage, and to the driver."""

import contextlib
import secrets
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import pyarrow as pa
from pyarrow import flight
from pyspark.sql import SparkSession

from spark_lda.engines.spark import jvm, layout
from spark_lda.engines.spark.peers import Line, Listener, Peers, joined


@dataclass(frozen=True)
class FlightLink:
    has_peers: bool
    token: str
    patience: float
    driver: str | None  # the address of its listener

    def peers(self) -> contextlib.AbstractContextManager[Peers | None]:
        return joined(self.token, self.patience) if self.has_peers else contextlib.nullcontext()

    def reporter(self) -> Callable[[int], None]:
        """It tells the driver a few times a second, and gives up if it cannot."""
        line = Line(self.driver, self.token) if self.driver else None
        due = 0.0

        def report(done: int) -> None:
            nonlocal line, due
            if line is not None and time.monotonic() >= due:
                try:
                    line.send(str(done), pa.table({}), timeout=5)
                except (flight.FlightError, pa.ArrowException):
                    line = None
                due = time.monotonic() + 0.25

        return report


@contextlib.contextmanager
def linked(
    spark: SparkSession, tasks: int, on_report: Callable[[int], None]
) -> Iterator[FlightLink]:
    token, patience, driver = secrets.token_hex(16), layout.patience(spark), None
    host = spark.sparkContext.getConf().get("spark.driver.host", "localhost")
    with contextlib.ExitStack() as stack:
        # Behind address translation the driver cannot listen, and progress shows at checkpoints.
        with contextlib.suppress(Exception):
            listener = Listener(host, token, lambda done, _: on_report(int(done)))
            driver = f"{host}:{stack.enter_context(contextlib.closing(listener)).port}"
        if tasks > 1:
            stack.enter_context(jvm.needing_slots(spark, tasks, patience))
        yield FlightLink(tasks > 1, token, patience, driver)
