"""Questions to a saved model. Nothing here starts Spark or compiles."""

import logging
from itertools import zip_longest
from pathlib import Path
from typing import Any

from spark_lda.errors import UsageError
from spark_lda.knowledge.model import KnowledgeModel
from spark_lda.lda.model import labels
from spark_lda.lda.model.topic_terms import TYPICAL_TERMS
from spark_lda.option_names import flag
from spark_lda.printable import explained, quoted, typical
from spark_lda.settings import QuerySettings
from spark_lda.storage import whole_files
from spark_lda.storage.permissions import Readers
from spark_lda.storage.saved import Saved
from spark_lda.topic_models import summary, themes
from spark_lda.topic_models.model import TopicModel
from spark_lda.word_senses.model import SenseModel

log = logging.getLogger(__name__)

_NO_LISTS = (
    "association",
    "scored_as",
    "relatives",
    "tree",
    "key",
    "sense_shares",
    "topic_differences",
    "summary",
    "path",
)
_ABOUT_DOCUMENTS = ("by", "similar_to", "text")


def query(settings: QuerySettings) -> dict[str, Any]:
    """Ask a saved model a question. This starts no Spark.

    Parameters
    ----------
    settings : QuerySettings
        The model and the question. With no question, the answer is the model's topics.

    Returns
    -------
    dict
        The answers, as ``spark-lda query --json`` prints them.

    Examples
    --------
    >>> from spark_lda import QuerySettings, TopicsSettings, query, topics
    >>> _ = topics(TopicsSettings(input="examples/messages.csv", output="out/model", topics=5))
    >>> query(QuerySettings(model="out/model"))["topics"][0]["name"]
    'route, bus, timetable'
    """
    answers = _answers(settings)
    for name, reason in _idle(settings, answers).items():
        if getattr(settings, name) != QuerySettings.model_fields[name].default:
            log.warning("%s does nothing %s.", flag(name), reason)
    return answers


def _idle(settings: QuerySettings, answers: dict[str, Any]) -> dict[str, str]:
    """The settings that had no part in these answers, and why."""
    idle = {}
    if not settings.sample:
        idle["seed"] = "without --sample"
    if settings.back_off == "none":
        idle["language"] = "without --back-off"
    if settings.by is None:
        idle |= dict.fromkeys(("period", "date_format"), "without --by")
    if answers.keys() & {"shares", "documents"}:
        others = ["word", "relation", "argument", *["topic"] * (settings.by is None)]
        idle |= dict.fromkeys(others, "in a question about documents")
    if settings.argument is not None:
        idle["word"] = "beside --argument"
    if answers.keys() <= {"senses", "targets", "probability", "sample", "shares", *_NO_LISTS}:
        idle["top"] = "here: this answer has no list that it cuts"
    if not answers.keys() & {"probability", "sample", "arguments"}:
        idle |= dict.fromkeys(("top_k", "smoothing"), "for --similar")
    return idle


def _answers(settings: QuerySettings) -> dict[str, Any]:
    about_relation = settings.model_dump(
        include={"similar", "sample", "top_k", "smoothing", "back_off"}, exclude_defaults=True
    )
    if about_relation and settings.relation is None:
        raise UsageError(f"{flag(min(about_relation))} needs a --relation.")
    if settings.key or settings.sense is not None or (settings.by and settings.word):
        return _about_uses(settings)
    if settings.between:
        return _differences(settings)
    if settings.model_dump(include=set(_ABOUT_DOCUMENTS), exclude_none=True):
        return _about_documents(settings)
    if settings.model_dump(include={"subject", "predicate", "object"}, exclude_none=True):
        return _about_triples(KnowledgeModel(settings.model), settings)
    if settings.summary:
        return _summary(settings, Saved(settings.model, ["topics", "generalize"]))
    if settings.tree:
        if (saved := Saved(settings.model, ["topics", "generalize"])).command == "topics":
            return {"tree": themes.tree_of(saved).to_pylist()}
        return {"tree": KnowledgeModel(settings.model).class_tree()}
    saved = Saved(settings.model, ["generalize", "topics", "senses", "infer"])
    if saved.command == "infer":
        raise UsageError(
            f"{saved.path} is the wrong kind of output: it is from infer, and holds no model. Ask "
            "about its documents with --by, --similar-to or --text, or name the model."
        )
    is_knowledge = saved.command == "generalize"
    is_knowledge |= settings.relation is not None or settings.argument is not None
    if saved.has("senses") and settings.topic is None and not is_knowledge:
        senses, word = SenseModel(settings.model), settings.word
        if word is not None and (saved.command == "senses" or word in senses.targets()):
            return {"senses": senses.senses(word)}
        if saved.command == "senses":
            return {"targets": senses.targets()}
    model = KnowledgeModel(settings.model) if is_knowledge else TopicModel(settings.model)

    answers: dict[str, Any] = {}
    term = settings.word if settings.argument is None else settings.argument
    if isinstance(model, KnowledgeModel) and settings.relation is not None:
        answers |= _about_relation(model, settings.relation, term, settings)
    elif term is not None:
        topics = model.topics()
        answers["classes" if is_knowledge else "topics"] = [
            {
                "topic": k,
                "probability": chance,
                "typical_terms": topics[k]["typical_terms"][:TYPICAL_TERMS],
            }
            for k, chance in model.topics_of(term, settings.top)
        ]
    if settings.topic is not None:
        name = "argument" if is_knowledge else "term"
        answers[f"top_{name}s"] = _rows(name, model.top_terms(settings.topic, settings.top))
        if contexts := model.topics()[settings.topic].get("top_contexts"):
            for row, words in zip_longest(answers["top_terms"], contexts[: settings.top]):
                row["context"] = words or []
        if isinstance(model, KnowledgeModel):
            relations = model.top_relations(settings.topic, settings.top)
            answers["top_relations"] = _rows("relation", relations)
    return answers or {
        "classes" if is_knowledge else "topics": [_listed(t, settings.top) for t in model.topics()]
    }


def _summary(settings: QuerySettings, saved: Saved) -> dict[str, Any]:
    rows, path = summary.rows(saved), settings.summary
    if not isinstance(path, str):
        return {"summary": rows}
    writers = {".csv": summary.as_csv, ".xlsx": summary.as_workbook}
    if ":/" in path or (suffix := Path(path).suffix.lower()) not in writers:
        raise UsageError(
            f"{flag('summary')} cannot be {quoted(path)}: name a local .csv or .xlsx file."
        )
    with whole_files.explaining(path):
        whole_files.refuse_part_of_output(path)
        if Path(path).exists() and not settings.overwrite:  # Someone may have worked on it.
            raise UsageError(
                f"{quoted(path)} exists. Pass {flag('overwrite', True)} to replace it."
            )
        content = writers[suffix](rows)
    whole_files.write({path: content}, Readers.of(saved.places, path))
    return {"summary": rows, "path": path}


def _listed(topic: dict[str, Any], top: int) -> dict[str, Any]:
    return {
        **{name: topic[name] for name in ("topic", "weight", "stability")},
        "document_share": topic.get("document_share"),
        "typical_terms": explained(topic, typical(topic)[:top]),
        "top_terms": explained(topic, topic["top_terms"][:top]),
        **{name: topic[name] for name in ("name", "flags")},
        **(
            {"terms_by_language": {code: own[:top] for code, own in lists.items()}}
            if (lists := labels.by_language(topic))
            else {}
        ),
    }


def _about_uses(settings: QuerySettings) -> dict[str, Any]:
    from spark_lda.word_senses.tagged_uses import TaggedUses

    uses, by, word = (
        TaggedUses(Saved(settings.model, ["senses", "topics", "infer"])),
        settings.by,
        settings.word,
    )
    if settings.key:
        return {"key": sorted(uses.key(settings.key == "graded"))}
    if settings.sense is not None:
        if word is None:
            raise UsageError("--sense needs a --word.")
        return {
            "concordance": SenseModel(settings.model).concordance(word, settings.sense)[
                : settings.top
            ]
        }
    assert word is not None and by is not None
    return {"sense_shares": uses.shares(word, by, settings.period, settings.date_format)}


def _differences(settings: QuerySettings) -> dict[str, Any]:
    """In the senses and in the topics, as far as the output has them."""
    from spark_lda.topic_models.documents import DocumentTopics
    from spark_lda.word_senses.tagged_uses import TaggedUses

    saved, answers = Saved(settings.model, ["senses", "topics", "infer"]), {}
    if settings.by is None:
        raise UsageError("--between needs --by, the column whose groups they are.")
    asked = (settings.by, settings.between, settings.period, settings.date_format)
    has_uses = saved.has("occurrences") and settings.by in saved.columns("occurrences")
    if has_uses or not saved.has("document_topics"):
        answers["differences"] = TaggedUses(saved).differences(*asked, settings.top)
    if saved.has("document_topics"):
        answers["topic_differences"] = DocumentTopics(saved).differences(*asked, settings.topic)
    return answers


def _about_documents(settings: QuerySettings) -> dict[str, Any]:
    from spark_lda.topic_models.documents import DocumentTopics

    saved, answers = Saved(settings.model, ["topics", "generalize", "infer"]), {}
    documents = DocumentTopics(saved)
    if settings.by is not None:
        grouped = (settings.by, settings.period, settings.date_format)
        answers["shares"] = documents.shares(*grouped, settings.topic)
    if settings.similar_to is not None and settings.text is not None:
        raise UsageError("Give --similar-to or --text, not both.")
    if settings.similar_to is not None:
        answers["documents"] = documents.like(settings.similar_to, settings.top)
    if settings.text is not None:
        inferred = _model_of(saved, settings.model)._row_of(settings.text)
        answers["documents"] = documents.like_text(inferred, settings.top)
    return answers


def _model_of(saved: Saved, path: str) -> TopicModel:
    """For an output of infer, the model that it read."""
    if saved.command != "infer":
        return TopicModel(path)
    model = TopicModel(saved.manifest["settings"]["model"])
    if model._saved.identity != saved.manifest["identity"]["model_run"]:
        raise UsageError(f"The model that {saved.path} is from has changed. Run infer again.")
    return model


def _about_relation(
    model: KnowledgeModel, relation: str, argument: str | None, settings: QuerySettings
) -> dict[str, Any]:
    estimate: dict[str, Any] = settings.model_dump(
        include={"top_k", "smoothing", "back_off", "language"}
    )
    answers: dict[str, Any] = {}
    relatives = [] if settings.back_off == "none" else model._relatives(relation, settings.language)
    if argument is not None:
        answers["probability"] = model.probability(relation, argument, **estimate)
        answers["association"] = model.association(relation, argument, **estimate)
        term = model._term_of(argument, settings.back_off, settings.language)
        answers |= {"scored_as": own} if (own := model._terms[term].as_py()) != argument else {}
    if settings.sample:
        answers["sample"] = model.sample(relation, settings.sample, seed=settings.seed, **estimate)
    if settings.similar:
        similar = model.similar_relations(relation, settings.top)
        answers["similar_relations"] = _rows("relation", similar, "similarity")
    if not answers:
        answers |= {} if relatives else model.generalization(relation, top_k=settings.top_k)
        answers["arguments"] = _rows(
            "argument", model.arguments(relation, settings.top, **estimate)
        )
    return answers | ({"relatives": relatives} if relatives else {})


def _about_triples(model: KnowledgeModel, settings: QuerySettings) -> dict[str, Any]:
    subject, predicate, other = settings.subject, settings.predicate, settings.object
    if predicate is None or (subject is None) != (other is None):
        raise UsageError("Give --predicate alone, or with both --subject and --object.")
    if subject is None or other is None:
        return model.joint_generalization(predicate)
    return {"probability": model.triple_probability(subject, predicate, other)}


def _rows(name: str, pairs: list[tuple[str, float]], value: str = "probability") -> list[Any]:
    return [{name: key, value: number} for key, number in pairs]
