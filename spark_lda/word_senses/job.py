"""The senses of words."""

import contextlib
import logging
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pyarrow as pa

from spark_lda.corpus.reading import shapes, treebanks, word_lists
from spark_lda.corpus.reading.problems import warn
from spark_lda.corpus.reading.rows import kept_columns, read_documents
from spark_lda.corpus.reading.source import as_set
from spark_lda.engines.base import Dataset
from spark_lda.engines.sums import summed
from spark_lda.job import tokenizing
from spark_lda.job.starting import Data, Session, started
from spark_lda.models import fitting, inputs
from spark_lda.option_names import as_keywords, flag
from spark_lda.settings import SensesSettings, identity_of
from spark_lda.storage.bundle import Bundle
from spark_lda.word_senses import inducing
from spark_lda.word_senses.contexts import ContextRule
from spark_lda.word_senses.induction import outputs, targets
from spark_lda.word_senses.induction.inducer import Inducer
from spark_lda.word_senses.substitutes import with_substitutes
from spark_lda.word_senses.translation import linking, passages
from spark_lda.word_senses.word_model import HdpParameters

log = logging.getLogger(__name__)


def senses(settings: SensesSettings, *, spark: Session = None, data: Data = None) -> dict[str, Any]:
    """Find the senses of words, tag every occurrence, and write both to a folder.

    Parameters
    ----------
    settings : SensesSettings
        The input, the output and all other options.
    spark : SparkSession, optional
        The session to run on. By default a running one is used, if there is one.
    data : frame, optional
        A Spark, pandas, Polars or Arrow frame, in place of ``settings.input``.

    Returns
    -------
    dict
        The output's manifest: its settings, metrics and tables.

    Examples
    --------
    >>> from spark_lda import SensesSettings, senses
    >>> settings = SensesSettings(input="examples/bank.csv", output="out/senses", targets=["bank"])
    >>> senses(settings)["metrics"]["senses"]
    2
    """
    with contextlib.ExitStack() as stack:
        job = stack.enter_context(started("senses", settings, spark, data))
        source = job.source(_shape(job.settings))
        tokenizer, job = tokenizing.tokenizer(job, source), inducing.with_defaults(job)
        engine, settings, rule = job.engine, job.settings, inducing.context_rule(job, tokenizer)
        wanted = word_lists.targets(engine, settings.targets, settings.encoding)
        if wanted:
            rule = replace(rule, matching="cased" if settings.keep_case else "written")
        output = job.output(outputs.TABLES)
        output.facts |= rule.facts()
        stack.enter_context(output.claimed(source))
        log.info("Reading %s", source.name)
        is_mixed = len(tokenizer.languages) > 1 and not settings.instances
        more = ["language", "link"] if settings.link_column else ["language"] * is_mixed
        rows = stack.enter_context(read_documents(source, settings.instances, more))
        if settings.link_column:
            passages.check_links(rows.dataset)
        kept = stack.enter_context(kept_columns(source))
        if wanted and not settings.instances:
            wanted = _as_spelt(wanted, rows.dataset, rule)
        identity = identity_of(settings) | {"targets": wanted, "stop_list": rule.tokenizer.digest()}
        if finished := output.admit(identity | kept.identity | rule.identity(), rows.report):
            return finished

        counts = targets.count(rows.dataset, rule, wanted and pa.array(wanted))
        least = 1 if settings.instances else settings.min_target_count
        found, missing = targets.choose(counts, wanted, least)
        uses = int(found["count"].to_numpy().sum())
        log.info("Found %d targets, with %s uses.", len(found), f"{uses:,}")
        output.begin()
        inducer = Inducer(engine, rule, found, settings.max_contexts, settings.checkpoint_every)
        inducer = inducer.with_space(rows.dataset, output.checkpoints)
        parameters = HdpParameters.of(settings, settings.seed, settings.sweeps)
        documents = with_substitutes(engine, rows.dataset, rule, found, output.checkpoints)
        induced = inducer.run(documents, parameters, output.checkpoints)

        glosses = induced.glosses
        if settings.link_column:
            log.info("Translating the senses.")
            translated = stack.enter_context(
                linking.translations(engine, rows.dataset, induced.occurrences, tokenizer)
            )
            if not summed(translated.select("sense"), lambda t: {"senses": len(t)})["senses"]:
                warn(
                    rows.report,
                    "No sense has a translation. The targets must occur in several documents that "
                    f"share their {flag('link_column')} with one in another language. Tokens need "
                    f"{flag('language_column')} too.",
                )
            glosses = glosses.join(translated, "target", "sense", how="left")

        log.info("Writing %s", output.root)
        metrics = outputs.write(
            engine, induced, rows.dataset, output, kept, settings.snippets, glosses
        )
        report = rows.report | {
            "kept": {"targets": len(found), "uses": uses},
            "missing_targets": missing,
        }
        expected = {"occurrences": uses, "sense_models": len(found)}
        manifest = output.publish(report, metrics, expected, model=rule.facts())
        output.drop_checkpoints()
        return manifest


@as_keywords()
def fitted(documents: Any, options: Mapping[str, Any]) -> Bundle:
    """The job's output for a caller's documents or marked uses, in memory."""
    settings = fitting.settings_for(SensesSettings, options)
    read = inputs.uses if settings.instances else inputs.documents
    return fitting.run(senses, settings, read(documents, as_set(_shape(settings), settings)))


def _shape(settings: SensesSettings) -> shapes.Shape:
    if settings.instances:
        return shapes.INSTANCES
    shape = shapes.DOCUMENTS_OR_PARSES.with_language()
    return shape.requiring("link") if settings.link_column else shape


def _as_spelt(wanted: list[str], documents: Dataset, rule: ContextRule) -> list[str]:
    """Running text is put in lower case, and tokens are not. In parses, run_VERB is run.v."""
    if not summed(documents.select("text"), lambda t: {"texts": len(t) - t[0].null_count})["texts"]:
        return wanted
    if treebanks.LEMMAS[0] in documents.schema.names:
        pattern = rf"(?i)[._/]({'|'.join(treebanks.SUFFIXES)})$"
        wanted = [
            re.sub(pattern, lambda tag: treebanks.SUFFIXES[tag[1].upper()], own) for own in wanted
        ]
    spelt = (
        wanted if rule.matching == "cased" else rule.tokenizer.spelt(pa.array(wanted)).to_pylist()
    )
    return sorted(set(spelt))
