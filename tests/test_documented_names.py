"""Users' programs hold the names that the released manuals show, so each must still exist.

Add a release's new names to these lists. Take none away.
"""

import operator
import runpy
import sys

import pyarrow.parquet as pq
import pytest

import spark_lda
import spark_lda.ml
import spark_lda.sklearn
from spark_lda.cli import COMMANDS, main, options
from tests import jobs

RUNS = jobs.ROOT / "tests/fixtures/format-1/runs"

ANY_JOB = """columns conf config encoding engine format master remote skip-bad-rows status-file
    verbose """
WRITING = ANY_JOB + "input output overwrite "
TRAINING = """alpha beta chains checkpoint-every exchange held-out init-model learn-priors
    count-column no-learn-priors no-snippets sampler seed shards slices snapshot-every snapshots
    snippets stop-when-level sweeps sync-every topics warm-up """
TEXT = """extra-stop-words id-column join-hyphens keep-boilerplate keep-columns keep-markup
    keep-numbers language-column lemmatize link-column phrases stop-words text-column token-pattern
    tokenizer tokens-column """
SENSES = """base-vocabulary context context-model context-model-uses epsilon gamma gamma-prior
    granularity kappa kappa-prior max-contexts max-senses min-sense-share min-target-count
    neighbours start-senses substitutes window """
OPTIONS = {
    "topics": f"""{WRITING} {TRAINING} {TEXT} {SENSES} alternate-every alternation-sweeps
        alternations document-topic max-document-share max-terms min-document-count min-term-count
        remember rho rho-prior seed-weight seed-words sense-model sense-sweeps senses vocabulary
        consensus embedding-column embedding-model""",
    "edit": f"{WRITING} drop merge model naming-model reduce rename seed split",
    "generalize": f"{WRITING} {TRAINING} joint min-relation-count taxonomy",
    "senses": f"""{WRITING} {TEXT} {SENSES} checkpoint-every instances keep-case no-snippets seed
        sweeps targets""",
    "extract": f"{WRITING} no-snippets relations spacy-model text-column",
    "score": f"{WRITING} back-off language model smoothing top-k",
    "infer": f"""{WRITING} context-model id-column instances keep-columns model no-perplexity seed
        sweeps text-column vocabulary count-column embedding-column embedding-model language-column
        tokens-column""",
    "evaluate": f"{ANY_JOB} id-column labels result",
    "query": """argument back-off between by date-format json key language model object period
        predicate relation sample seed sense similar similar-to smoothing subject text top top-k
        topic tree word overwrite summary""",
    "compare": "json model",
    "report": "encoding model names output overwrite",
    "judge": "key model output overwrite ratings seed step",
}
SCRIPTS = "edit evaluate extract generalize infer score senses topics"

TOPIC_MODEL = """differences document_ids document_topic_matrix fit infer manifest perplexity
    pyldavis_arguments save shares similar_documents terms top_terms topic_term_matrix topics
    topics_of edit summary"""
ML_MODEL = "describeTopics load logLikelihood logPerplexity topicsMatrix transform vocabulary"
MEMBERS = {
    "TopicModel": TOPIC_MODEL,
    "KnowledgeModel": f"""{TOPIC_MODEL} arguments association class_tree generalization
        joint_generalization probability sample similar_relations top_relations
        triple_probability""",
    "SenseModel": "concordance differences fit key manifest save senses shares tag tag_use targets",
    "ml.LDA": "fit heldOutCol shards warmUp",
    "ml.LDAModel": ML_MODEL,
    "ml.LocalLDAModel": ML_MODEL,
    "ml.DistributedLDAModel": f"{ML_MODEL} logPrior trainingLogLikelihood",
    "ml.PerplexityEvaluator": "evaluate heldOutCol",
    "sklearn.LatentDirichletAllocation": "fit fit_transform perplexity score transform",
}

MANIFEST = "command engine engine_reason format_version input metrics settings versions"
TABLES = {
    "topics": {
        "document_topics": "distribution id tokens topic",
        "snippets": "ends id rank starts text topic",
        "topic_terms": "count probability term term_id topic",
        "topics": """alpha duplicate_of exclusivity flags is_empty name npmi top_terms topic
            typical_documents typical_terms umass weight document_share stability""",
        "topic_tree": "name node parent weight",
        "trace": "cross_entropy leave_one_out log_likelihood seconds sweep",
        "vocabulary": "count term term_id",
    },
    "generalize": {
        "class_tree": "arguments concept coverage name node parent weight",
        "generalizations": "classes is_thin observations other relation sentence sources",
        "observations": "argument count held_out relation term_id",
        "topics": "concept coverage",
        "vocabulary": "relations",
    },
    "senses": {
        "concordance": "after before id position rank sense target use",
        "occurrences": "distribution id is_novel length position probability sense target",
        "senses": "count example_spans examples sense share subjects substitutes target top_words",
    },
    "extract": {
        "pairs": "argument count relation",
        "sentences": "arguments relation sentences",
        "triples": "count object predicate subject",
    },
    "score": {"scores": "argument_by association known_relation probability relation_by scored_as"},
    "infer": {
        "document_topics": "held_out_log_likelihood held_out_tokens is_novel name unknown_tokens"
    },
    "edit": {"topics": "from_topics name", "document_topics": "dropped_share"},
}


@pytest.mark.parametrize("command", OPTIONS)
def test_a_command_has_its_options_its_function_and_its_settings(command):
    parser = options.parser({name: own.settings for name, own in COMMANDS.items()})
    for name in OPTIONS[command].split():
        _, unknown = parser.parse_known_args([command, f"--{name}", "1"])
        assert f"--{name}" not in unknown
    assert callable(getattr(spark_lda, command))
    assert issubclass(COMMANDS[command].settings, getattr(spark_lda, f"{command.title()}Settings"))


@pytest.mark.parametrize("command", SCRIPTS.split())
def test_a_script_runs_its_command(command, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [f"{command}.py"])
    with pytest.raises(SystemExit) as stop:
        runpy.run_path(str(jobs.ROOT / f"jobs/{command}.py"), run_name="__main__")
    assert stop.value.code == 2
    assert f"spark-lda {command}" in capsys.readouterr().err


@pytest.mark.parametrize("name", MEMBERS)
def test_a_class_has_its_members(name):
    kind = operator.attrgetter(name)(spark_lda)
    assert not set(MEMBERS[name].split()) - set(dir(kind))
    if name.startswith("ml."):  # A saved pipeline holds the name of each stage's module.
        assert kind.__module__ == "spark_lda.ml"


@pytest.mark.parametrize("command", TABLES)
def test_a_job_writes_its_tables_and_their_columns(command, tmp_path):
    texts, chain = RUNS / "inputs/texts.jsonl", {"topics": 3, "sweeps": 4}
    settings = {
        "topics": {"input": texts, **chain},
        "generalize": {"input": RUNS / "inputs/pairs.tsv", **chain},
        "senses": {"input": texts, "targets": "bank", "sweeps": 4},
        "extract": {"input": RUNS / "inputs/parses.conllu"},
        "score": {"input": RUNS / "inputs/new-pairs.tsv", "model": RUNS / "pairs"},
        "infer": {"input": texts, "model": RUNS / "topics"},
        "edit": {"model": RUNS.parents[1] / "format-2/runs/topics-consensus", "drop": 0},
    }
    assert main([command, *jobs.flags(output=tmp_path, **settings[command])]) == 0
    assert not set(MANIFEST.split()) - set(jobs.manifest(tmp_path))
    for table, columns in TABLES[command].items():
        assert not set(columns.split()) - set(pq.read_table(tmp_path / table).column_names)


def test_errors_and_exit_statuses(tmp_path, monkeypatch):
    assert issubclass(spark_lda.UsageError, ValueError)
    assert issubclass(spark_lda.RunError, RuntimeError)
    question = ["query", f"--model={RUNS / 'topics'}"]
    assert main(question) == 0
    for words in ["--version"], ["--help"], ["topics", "--help"]:
        with pytest.raises(SystemExit, match="0"):
            main(words)
    for words in [], ["no-such"], [*question, "--no-such"], ["query", f"--model={tmp_path}"]:
        assert main(words) == 2
    for error in spark_lda.RunError("It failed."), KeyboardInterrupt():

        def fail(settings, error=error):
            raise error

        monkeypatch.setattr(spark_lda, "query", fail)
        assert main(question) == 1
