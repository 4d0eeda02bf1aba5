"""Worker processes, for steps in plain Python, which threads would run one at a time."""

from collections.abc import Iterable
from concurrent import futures

import pyarrow as pa

from spark_lda.batches import from_bytes, to_bytes, widened
from spark_lda.engines import stopping
from spark_lda.engines.base import Step
from spark_lda.errors import RunError

_CHECK_SECONDS = 0.1
_IDLE_SECONDS = 3  # after which a worker ends


def mapped(
    step: Step, schema: pa.Schema, cores: int, batches: Iterable[pa.RecordBatch]
) -> list[pa.RecordBatch]:
    """What ``step`` makes of one partition, in one of ``cores`` processes."""
    # Unlike multiprocessing, loky does not run the user's script again in each worker.
    import loky

    pool = loky.get_reusable_executor(cores, timeout=_IDLE_SECONDS)
    future = pool.submit(_run, step, schema, list(map(to_bytes, batches)))
    try:
        while not futures.wait([future], _CHECK_SECONDS).done:
            stopping.check()
        return list(from_bytes(future.result()).to_batches())
    except stopping.StoppedError:
        pool.shutdown(wait=False, kill_workers=True)
        raise
    except loky.BrokenProcessPool as error:
        raise RunError("A worker process died, perhaps for lack of memory.") from error


def _run(step: Step, schema: pa.Schema, cells: list[bytes]) -> bytes:
    results = step(batch for cell in cells for batch in from_bytes(cell).to_batches())
    return to_bytes(
        pa.Table.from_batches((b for rows in results for b in widened(rows, schema)), schema)
    )
