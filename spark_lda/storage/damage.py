"""Tell a damaged Parquet file from storage that failed for a moment.

A reader's error does not say which it was. So the file's bytes are fetched first, where any failure
is the storage's, and then decoded in memory, where any failure is the file's.
"""

import pyarrow as pa
import pyarrow.parquet as pq

from spark_lda.storage.location import Location


def parquet_damage(file: Location) -> str | None:
    """What is wrong with the file, or None if it is sound. Failing storage raises ``OSError``."""
    content = file.read()
    try:
        reader = pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True)
        rows = sum(batch.num_rows for batch in reader.iter_batches(use_threads=False))
    except MemoryError:
        raise
    except (OSError, ValueError, pa.ArrowException) as error:
        return " ".join(str(error).split())[:200]
    return None if rows == reader.metadata.num_rows else "rows are missing"
