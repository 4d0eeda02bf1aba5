"""What ``generalize`` adds to a trained topic model: its tables, and facts for the manifest."""

import contextlib
from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from spark_lda.engines.base import Compute, Dataset, Shared
from spark_lda.knowledge import estimates, statements
from spark_lda.knowledge.baselines import HeldOutCosts
from spark_lda.knowledge.classes import described
from spark_lda.knowledge.classes.taxonomy import Taxonomy
from spark_lda.knowledge.estimates import shares
from spark_lda.knowledge.interpolation import (
    ENOUGH_HELD_OUT,
    FITTING_CELLS,
    FITTING_TOKENS,
    Sample,
    kneser_ney_counts,
)
from spark_lda.knowledge.statements import Stating
from spark_lda.lda.model import document_topics
from spark_lda.lda.model.topic_terms import TopicTerms
from spark_lda.lda.training.outputs import Trained
from spark_lda.lda.training.result import Block, Result, pooled
from spark_lda.lda.training.topic_table import averaged
from spark_lda.storage.folder import OutputFolder

TABLES = ("observations", statements.TABLE, described.TABLE)

_MIXES = pa.schema(
    {"id": pa.string(), "tokens": pa.int64(), "distribution": pa.list_(pa.float32())}
)
_OBSERVATIONS = pa.schema(
    {
        "relation": pa.string(),
        "argument": pa.string(),
        "count": pa.int64(),
        "held_out": pa.int64(),
        "term_id": pa.int32(),
    }
)


def name_classes(
    engine: Compute, output: OutputFolder, model: Trained, taxonomy: Taxonomy | None
) -> Stating:
    """Give ``model`` its tree, and its classes their names."""
    relations = engine.read([output.staged("document_topics")], _MIXES)
    classes = described.Classes.of(
        model.topic_terms.value.abridged(), model.terms.value, relations, taxonomy
    )
    model.tables |= {
        described.TABLE: classes.nodes,
        "topics": classes.naming(model.tables["topics"]),
    }
    for topic in model.facts["largest_topics"]:
        topic |= {
            name: model.tables["topics"][name][topic["topic"]].as_py()
            for name in ("name", "flags", "typical_terms")
        }
    return Stating(classes, model.terms.value)


def write(
    engine: Compute,
    output: OutputFolder,
    model: Trained,
    chains: Sequence[Result],
    stating: Shared[Stating],
    sources: Dataset | None,
) -> None:
    """Stage the other tables, and add the interpolation and the baselines' metrics to ``model``.

    The passes over the relations that write the tables also gather what those two need. ``sources``
    is ``extract``'s table of sentences.
    """
    with contextlib.ExitStack() as stack:
        result, topic_terms = model.result, model.topic_terms
        if len(chains) > 1:
            topic_terms = stack.enter_context(engine.share(averaged(result := pooled(chains))))
        sample = _sample(engine, result, topic_terms, held_out := model.metrics["held_out_tokens"])
        rows = result.map_documents(partial(_observations, model.terms, sample), _OBSERVATIONS)
        rows.write(output.staged("observations"), group_bytes=2**22)
        observations = engine.read([output.staged("observations")], _OBSERVATIONS)
        kneser_ney, relations = kneser_ney_counts(observations, len(model.terms.value))
        model.tables["vocabulary"] = model.tables["vocabulary"].append_column(
            "relations", [relations]
        )
        interpolation = sample.fitted(kneser_ney, relations)
        model.facts["interpolation"] = interpolation._asdict()

        costs = HeldOutCosts(
            model.topic_terms, interpolation, shares(relations), engine.accumulator()
        )
        describe = partial(_generalizations, model.result.progress.priors.alpha, stating, costs)
        rows = model.result.map_documents(describe, statements.SCHEMA)
        if sources is not None:
            rows = rows.join(sources, "relation", how="left").map(
                statements.with_sources, rows.schema
            )
        rows.write(output.staged(statements.TABLE), group_bytes=2**22)
        model.metrics |= costs.metrics(held_out) if held_out else {}
        if len(chains) > 1:
            costs = HeldOutCosts(
                topic_terms, interpolation, shares(relations), engine.accumulator(), ()
            )
            rows = result.map_documents(
                partial(_mixes, result.progress.priors.alpha, costs), _MIXES
            )
            rows.write(output.staged(estimates.CHAIN_MIXES), group_bytes=2**23)
            cells = topic_terms.value.ranked().cells(model.terms.value)
            output.staged(estimates.CHAIN_TERMS).write_table(
                t.select(["topic", "term_id", "count"]) for t in cells
            )
            model.facts["chain_beta"] = topic_terms.value.beta
            model.metrics |= costs.metrics(held_out) if held_out else {}


def _sample(
    engine: Compute, result: Result, topic_terms: Shared[TopicTerms], held_out: int
) -> Sample:
    size = min(FITTING_TOKENS, FITTING_CELLS // result.plan.topics)
    is_held_out = held_out >= ENOUGH_HELD_OUT
    share = min(1, size / (held_out if is_held_out else topic_terms.value.totals.sum()))
    alpha = result.progress.priors.alpha
    return Sample(topic_terms, alpha, result.plan.seed, share, is_held_out, engine.accumulator())


def _observations(terms: Shared[pa.Array], sample: Sample, block: Block) -> pa.Table:
    sample.add(block)
    bags = block.training
    names = [block.ids.take(bags.documents()), terms.value.take(bags.terms)]
    return pa.table([*names, bags.counts, block.held_out.counts, bags.terms], _OBSERVATIONS.names)


def _generalizations(
    alpha: np.ndarray, stating: Shared[Stating], costs: HeldOutCosts, block: Block
) -> pa.Table:
    costs.add(block, mixes := document_topics.mixes(block.counts, alpha))
    return stating.value.rows(block.ids, block.training, mixes)


def _mixes(alpha: np.ndarray, costs: HeldOutCosts, block: Block) -> pa.Table:
    costs.add(block, mixes := document_topics.mixes(block.counts, alpha))
    lengths = np.diff(block.training.token_offsets())
    return document_topics.table(block.ids, lengths, mixes, np.ones(1)).select(_MIXES.names)
