"""A sample of the training tokens, small enough for the driver. It depends on no seed."""

from functools import partial

import numpy as np
import pyarrow as pa

from spark_lda.batches import Batches, from_bytes
from spark_lda.corpus import shards
from spark_lda.engines.base import Dataset
from spark_lda.lda.training.plan import Plan
from spark_lda.sampling.bags import Bags

DOCUMENTS, TOKENS = 2**15, 2**21  # at most, give or take the luck of the draw
LONGEST = 2**10  # tokens of one document


def share_for(documents: float, tokens: float) -> float:
    """The share of the documents that is sampled from a corpus of these sizes."""
    return min(1, min(DOCUMENTS, TOKENS / min(tokens / documents, LONGEST)) / documents)


def sample(
    rows: Dataset, plan: Plan, share: float, are_linked: bool = False
) -> shards.Documents | None:
    """Some of the documents in rows of ``shards.SCHEMA``, longest first and none empty; or None."""
    found = rows.map(partial(_sampled, plan, share, are_linked), shards.SCHEMA).collect()
    parts = [from_bytes(cell.as_buffer()) for cell in found["data"]]
    return shards.assemble(parts) if parts else None


def _sampled(plan: Plan, share: float, are_linked: bool, batches: Batches) -> list[pa.RecordBatch]:
    rows = []
    for cell in (cell for batch in batches for cell in batch["data"]):
        documents = shards.assemble([from_bytes(cell.as_buffer())])
        # A key's low bits choose its shard.
        is_drawn = documents.keys >> np.uint64(32) < share * 2**32
        if are_linked:  # A row has whole links.
            _, links, sizes = np.unique(documents.keys, return_inverse=True, return_counts=True)
            is_drawn &= sizes[links] > 1
        drawn = documents.take(np.flatnonzero(is_drawn))
        drawn = drawn._replace(bags=thinned(plan.split(drawn.bags, drawn.keys)[0]))
        if len(kept := np.flatnonzero(np.diff(drawn.bags.offsets))):
            rows.append(drawn.take(kept).row(0))
    return rows


def thinned(bags: Bags) -> Bags:
    """With LONGEST evenly spaced tokens of each document that has more."""
    offsets, owners = bags.token_offsets(), bags.documents()
    lengths = np.maximum(np.diff(offsets), LONGEST)[owners]
    ends = np.cumsum(bags.counts, dtype=np.int64) - offsets[owners]
    counts = ends * LONGEST // lengths - (ends - bags.counts) * LONGEST // lengths
    return bags._replace(counts=counts.astype(np.int32)).without_zeros()
