"""P(argument | relation) for each row of an input."""

import contextlib
from typing import Any

import numpy as np
import pyarrow as pa

from spark_lda.batches import schema_of
from spark_lda.commands.starting import Data, Session, started
from spark_lda.corpus.reading import shapes
from spark_lda.corpus.reading.rows import checked_rows
from spark_lda.errors import UsageError
from spark_lda.knowledge import scoring
from spark_lda.knowledge.estimates import Discounts, constrained
from spark_lda.knowledge.scoring import ADDED
from spark_lda.settings import ScoreSettings, column_names, identity_of
from spark_lda.topic_models.model.topic_terms import TopicTerms


def score(settings: ScoreSettings, *, spark: Session = None, data: Data = None) -> dict[str, Any]:
    """Write the input's columns with each pair's probability. Returns the manifest."""
    with contextlib.ExitStack() as stack:
        job = stack.enter_context(started("score", settings, spark, data))
        engine, settings, model = job.engine, job.settings, job.saved(settings.model, "generalize")
        weights = model.table("topics", ["weight"])["weight"].to_numpy()
        constrained(np.ones(len(weights)), weights, settings.top_k)  # Refuses too large a k.
        source = job.source(shapes.SCORED_PAIRS, carry=True)
        if taken := [name for name in source.carried if name.lower() in ADDED.names]:
            raise UsageError(f"The input has a column {taken[0]!r}, which score adds. Rename it.")
        output = job.output(["scores"])
        stack.enter_context(output.claimed(source.files.roots, [model]))

        carried = {shapes.carried(n): kind for n, kind in enumerate(source.carried.values())}
        schema = schema_of(dict.fromkeys(("relation", "argument"), pa.string()), carried)
        rows, report = stack.enter_context(checked_rows(source, schema))
        identity = identity_of(settings) | {
            "model_run": model.identity,
            "input_columns": list(source.carried),
            "pair_columns": column_names(settings),
        }
        if finished := output.admit(identity, report["hash"]):
            return finished

        topic_terms = stack.enter_context(engine.share(TopicTerms.read(model)))
        discounts = None
        if settings.smoothing == "interpolated":
            discounts = Discounts(**model.manifest["model"]["interpolation"])
        scores = scoring.scored(engine, rows, model, topic_terms, settings.top_k, discounts)
        own_names = dict(zip(source.carried, carried, strict=True))
        scores = scores.select(**own_names, **{name: name for name in ADDED.names})
        scores.write(folder := output.staged("scores"))
        return output.publish(report, scoring.metrics(engine.read([folder], ADDED)))
