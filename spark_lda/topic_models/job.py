"""Topics, from documents."""

import contextlib
import logging
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.batches import with_columns
from spark_lda.corpus import excerpt, term_counts
from spark_lda.corpus.reading import shapes, small_tables
from spark_lda.corpus.reading.rows import NONE_KEPT, read_documents
from spark_lda.corpus.reading.source import Source
from spark_lda.corpus.survey import Rules
from spark_lda.corpus.text import languages
from spark_lda.corpus.text.tokenizer import Tokenizer
from spark_lda.corpus.vocabulary import RARE, Limits
from spark_lda.errors import UsageError
from spark_lda.job import tokenizing
from spark_lda.job.starting import Data, Job, Session, started
from spark_lda.lda import choosing, training_job
from spark_lda.lda.model import baseline, doubt, labels, mixtures
from spark_lda.lda.training.outputs import TABLES, Trained
from spark_lda.lda.training.seeds import Seeds
from spark_lda.lda.training_run import Run
from spark_lda.option_names import flag
from spark_lda.settings import TopicsSettings
from spark_lda.settings.base import Embeddings, TextSettings
from spark_lda.settings.identity import filled_from
from spark_lda.storage.reruns import StoredRun
from spark_lda.topic_models import conditions, snippets, spellings, themes
from spark_lda.topic_models.conditions import Conditions

log = logging.getLogger(__name__)

SHORT_TOKENS = 15  # in a document, on average


def topics(settings: TopicsSettings, *, spark: Session = None, data: Data = None) -> dict[str, Any]:
    """Find the topics in a set of documents, and write them to a folder.

    Parameters
    ----------
    settings : TopicsSettings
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
    >>> from spark_lda import TopicsSettings, topics
    >>> settings = TopicsSettings(input="examples/messages.csv", output="out/model", topics=5)
    >>> topics(settings)["input"]["kept"]["documents"]
    300
    """
    with started("topics", settings, spark, data) as job:
        has_senses = job.settings.senses != "none"
        job = _splitting_as_its_model(job)
        shape = shapes.DOCUMENTS if has_senses else shapes.DOCUMENTS_OR_BAGS
        has_languages = job.settings.stop_words == "auto" and not has_senses
        extension = Conditions.of(job) if conditions.apply_to(job) else None
        shape = shape.with_language() if has_languages else shape
        source = extension.source if extension else job.source(shape)
        tokenizer = tokenizing.tokenizer(job, source)
        rules = _rules(job.settings, tokenizer)
        if has_senses:
            return _over_senses(job, source, rules, tokenizer)
        tables = _tables(job.settings) + choosing.tables(job.settings)
        output = job.output(tables + extension.tables if extension else tables)
        rules = extension.rules(rules, tokenizer, output.facts) if extension else rules
        output.facts["tokenizer"] = asdict(tokenizer)
        if seeds := _seeds(job, tokenizer):
            output.facts["seeds"] = seeds.listed
        complete = partial(_complete, tokenizer)
        return training_job.run(job, source, rules, output, complete, seeds, extension=extension)


def _tables(settings: TopicsSettings) -> tuple[str, ...]:
    more = (own.TABLE for own in (themes, spellings, baseline, doubt))
    return (*TABLES, *more, *[snippets.TABLE] * bool(settings.snippets))


def _seeds(job: Job[TopicsSettings], tokenizer: Tokenizer) -> Seeds | None:
    """A rerun has the stored run's seed words, and needs no file."""
    given, settings = job.settings.seed_words, job.settings
    if given is None:
        return None
    if "seed_words" not in settings.model_fields_set and "seeds" in job.stored.model:
        pairs = job.stored.model["seeds"]
    elif isinstance(given, dict):
        pairs = [(name, term) for name, terms in given.items() for term in terms]
    else:
        file = job.engine.locate(given)
        pairs = small_tables.rows(file, "--seed-words", ("topic", "term"), settings.encoding)
    return Seeds(pairs, tokenizer, settings.seed_weight)


def _splitting_as_its_model(job: Job[TopicsSettings]) -> Job[TopicsSettings]:
    """A new run that builds on a model splits text as that model did, unless told otherwise."""
    settings = job.settings
    if job.stored.settings or not (path := settings.init_model or settings.sense_model):
        return job
    manifest = job.saved(path, "topics" if settings.init_model else "senses").manifest
    earlier, facts = manifest["settings"], manifest["model"]
    splitting = {name: earlier[name] for name in TextSettings.model_fields}
    if settings.init_model and not (settings.embedding_model or settings.embedding_column):
        splitting |= {name: earlier.get(name) for name in Embeddings.model_fields}
    # A few new documents could not show which terms are too common.
    facts = facts | {"tokenizer": asdict(Tokenizer.of_model(facts))}
    return replace(
        job, settings=filled_from(settings, splitting), stored=StoredRun(splitting, facts)
    )


def _rules(settings: TopicsSettings, tokenizer: Tokenizer) -> Rules:
    return Rules(
        "documents",
        partial(term_counts.from_documents, tokenizer),
        min_term_count=settings.min_term_count or RARE,
        may_lower=settings.min_term_count is None,
        limits=Limits(**settings.model_dump(include=set(Limits._fields))),
        language=languages.code_of(settings.stop_words),
    )


def _complete(tokenizer: Tokenizer, run: Run, model: Trained) -> None:
    model.facts |= run.output.facts
    _name(tokenizer, run, model)
    if getattr(run.settings, "snippets", None):
        source = None if run.corpus.is_bags else run.source
        quoted = with_columns(model.tables["topics"], typical_documents=pa.array(model.examples))
        model.tables[snippets.TABLE] = snippets.table(source, quoted, tokenizer)
    model.metrics["avgpr"] = mixtures.avgpr(model.topic_terms.value, model.mean_mix)
    kept = run.corpus.report["kept"]
    is_short = (
        kept["tokens"] < SHORT_TOKENS * kept["documents"] and "languages" in run.corpus.report
    )
    if is_short and not run.corpus.means:
        log.info(
            "These texts are short, so %s would probably find better topics.",
            flag("embedding_model"),
        )


def _name(tokenizer: Tokenizer, run: Run, model: Trained) -> None:
    """Give the topics names as the text spells them, and a tree of themes."""
    topics, terms = model.tables["topics"], model.tables["vocabulary"]["term"].combine_chunks()
    typical, given = topics["typical_terms"].to_pylist(), topics["name"].to_pylist()
    has_text = run.source.may_have_text and not run.corpus.is_bags
    sample = excerpt.of(run.source, run.engine.cores) if has_text else pa.table({})
    leading = sorted({term for own in typical for term in own})
    model.tables[spellings.TABLE] = spellings.table(sample, tokenizer, leading, terms)
    spelt = spellings.Spellings(model.tables[spellings.TABLE])
    named = {topic: given[topic] for topic in model.facts["named_topics"]}
    names = labels.names(list(map(spelt.of, typical)), topics["weight"].to_numpy(), named)
    topics = model.tables["topics"] = with_columns(topics, name=names)
    model.facts["largest_topics"] = labels.largest(topics)
    directions = model.result.progress.priors.directions
    units, counts = directions.units if directions else None, model.topic_terms.value.abridged()
    model.tables[themes.TABLE] = themes.table(counts, units, topics)


def _over_senses(
    job: Job[TopicsSettings], source: Source, rules: Rules, tokenizer: Tokenizer
) -> dict[str, Any]:
    # These load the kernels for senses, of which plain topics have no need.
    from spark_lda.topic_models.over_senses import outputs
    from spark_lda.topic_models.over_senses.alternation import Alternation, AlternationPlan
    from spark_lda.word_senses import inducing
    from spark_lda.word_senses.induction import outputs as sense_outputs
    from spark_lda.word_senses.induction.inducer import Inducer
    from spark_lda.word_senses.substitutes import with_substitutes

    job = inducing.with_defaults(job)
    engine, settings = job.engine, job.settings
    saved = job.saved(settings.sense_model, "senses") if settings.sense_model else None
    if saved:
        rule = outputs.rule_of(saved, tokenizer, settings.context_model)
    else:
        rule = inducing.context_rule(job, tokenizer)
    output = job.output(_tables(settings) + sense_outputs.TABLES)
    output.facts |= rule.facts()
    with contextlib.ExitStack() as stack:
        models = [saved] if saved else []
        run = stack.enter_context(
            training_job.opened(engine, settings, source, rules, output, models)
        )
        documents, read = stack.enter_context(read_documents(source))
        # Senses depend on the order of the words too, which the survey's hash leaves out.
        report = run.corpus.report | {"hash": read["hash"]}
        run.corpus, words = replace(run.corpus, report=report), run.corpus.vocabulary
        run.identity |= {"stop_list": tokenizer.digest(), "sense_run": saved and saved.identity}
        run.identity |= rule.identity()
        if finished := run.admit():
            return finished

        plan = AlternationPlan.of(settings)
        alternation = Alternation(plan, run.training(), documents, words, tokenizer)
        output.begin()
        if saved:
            occurrences, metrics = outputs.reuse(
                engine, saved, rule, documents, words, output, settings.snippets
            )
            chain = stack.enter_context(alternation.over(occurrences))
        else:
            targets = _targets(words, settings.min_target_count)
            inducer = Inducer(engine, rule, targets, settings.max_contexts)
            inducer = inducer.with_space(documents, output.checkpoints)
            rows = with_substitutes(engine, documents, rule, targets, output.checkpoints)
            alternation = replace(alternation, rows=rows)
            is_standalone = settings.senses == "standalone"
            model = alternation.standalone if is_standalone else alternation.collaborative
            chain, induced = stack.enter_context(model(inducer))
            uses = pc.sum(targets["count"]).as_py()
            run.rows |= {"occurrences": uses, "sense_models": len(targets)}
            metrics = sense_outputs.write(
                engine, induced, documents, output, NONE_KEPT, settings.snippets, induced.glosses
            )

        def complete(finished: Run, model: Trained) -> None:
            _complete(tokenizer, finished, model)
            model.metrics |= metrics
            outputs.explain(engine, model, output)

        return run.publish(chain, complete, {})


def _targets(words: pa.Table, min_count: int) -> pa.Table:
    common = words.filter(pc.greater_equal(words["count"], min_count))
    if not len(common):
        raise UsageError(f"No word has {min_count} uses. Lower {flag('min_target_count')}.")
    return common.rename_columns(["target", "count"]).sort_by("target")
