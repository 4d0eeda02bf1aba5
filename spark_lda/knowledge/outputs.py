"""What ``generalize`` adds to a trained topic model: two tables, and facts for the manifest."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from spark_lda.engines.base import Engine, Shared
from spark_lda.knowledge import sentences
from spark_lda.knowledge.baselines import HeldOutCosts
from spark_lda.knowledge.estimates import Seen, shares
from spark_lda.knowledge.interpolation import (
    FITTING_CELLS,
    FITTING_TOKENS,
    LeaveOneOut,
    interpolated,
    kneser_ney_counts,
)
from spark_lda.storage.folder import OutputFolder
from spark_lda.topic_models.model import document_topics
from spark_lda.topic_models.training.outputs import Trained
from spark_lda.topic_models.training.result import Block

TABLES = ("observations", "generalizations")

_OBSERVATIONS = pa.schema(
    {
        "relation": pa.string(),
        "argument": pa.string(),
        "count": pa.int64(),
        "held_out": pa.int64(),
        "term_id": pa.int32(),
    }
)
_CLASS = {"topic": pa.int32(), "probability": pa.float64(), "arguments": pa.list_(pa.string())}
_GENERALIZATIONS = pa.schema(
    {
        "relation": pa.string(),
        "classes": pa.list_(pa.struct(_CLASS)),
        "other": pa.float64(),
        "sentence": pa.string(),
    }
)


def complete(engine: Engine, output: OutputFolder, model: Trained) -> None:
    """Stage TABLES, and add the interpolation and the baselines' metrics to ``model``.

    The passes over the relations that write the tables also gather what those two need.
    """
    left_out = _write_observations(engine, output, model)
    observations = engine.read([output.staged("observations")], _OBSERVATIONS)
    kneser_ney, relations = kneser_ney_counts(observations, len(model.terms.value))
    model.tables["vocabulary"] = model.tables["vocabulary"].append_column("relations", [relations])
    interpolation = interpolated(kneser_ney, relations, *left_out)
    model.facts["interpolation"] = interpolation._asdict()
    costs = None
    if model.metrics["held_out_tokens"]:
        costs = HeldOutCosts(model.topic_terms, interpolation, shares(relations), engine.notes())
    alpha, typical = model.result.progress.priors.alpha, model.tables["topics"]["typical_terms"]
    describe = partial(_generalizations, alpha, typical.to_pylist(), costs)
    rows = model.result.map_documents(describe, _GENERALIZATIONS)
    rows.write(output.staged("generalizations"))
    if costs:
        model.metrics |= costs.metrics(model.metrics["held_out_tokens"])


def _write_observations(
    engine: Engine, output: OutputFolder, model: Trained
) -> tuple[Seen, np.ndarray, np.ndarray]:
    """Stage ``observations``. Returns the ``LeaveOneOut.collected`` of the same pass."""
    plan, alpha = model.result.plan, model.result.progress.priors.alpha
    size = min(FITTING_TOKENS, FITTING_CELLS // plan.topics)
    share = min(1, size / model.topic_terms.value.totals.sum())
    sample = LeaveOneOut(model.topic_terms, alpha, plan.seed, share, engine.notes())
    rows = model.result.map_documents(partial(_observations, model.terms, sample), _OBSERVATIONS)
    rows.write(output.staged("observations"), group_bytes=2**22)
    return sample.collected()


def _observations(terms: Shared[pa.Array], sample: LeaveOneOut, block: Block) -> pa.Table:
    sample.add(block)
    bags = block.training
    names = [block.ids.take(bags.documents()), terms.value.take(bags.terms)]
    return pa.table([*names, bags.counts, block.held_out.counts, bags.terms], _OBSERVATIONS.names)


def _generalizations(
    alpha: np.ndarray, typical: Sequence[Sequence[str]], costs: HeldOutCosts | None, block: Block
) -> pa.Table:
    """A block's rows of ``generalizations``. Adds its held-out pairs to ``costs``."""
    mixes, k = document_topics.mixes(block.counts, alpha), min(sentences.DEFAULT_K, len(alpha))
    if costs:
        costs.add(block, mixes)
    rows = [
        sentences.generalization(relation, mix, typical, k)
        for relation, mix in zip(block.ids.to_pylist(), mixes, strict=True)
    ]
    return pa.Table.from_pylist(rows, _GENERALIZATIONS)
