"""``--help`` and ``--help-all``. The words about each option are its field's, in ``settings``."""

import textwrap
import typing
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from pydantic.fields import FieldInfo

from spark_lda.option_names import flag
from spark_lda.settings import Settings
from spark_lda.settings.senses import SenseTopicSettings

WIDTH, INDENT = 79, 26


class Page(NamedTuple):
    common: str  # the options that --help shows, beside the required ones
    examples: tuple[str, ...]


PAGES = {
    "topics": Page(
        "text_column id_column keep_columns overwrite topics seed_words embedding_model sweeps "
        "seed stop_words extra_stop_words lemmatize master verbose config",
        (
            "--input messages.csv --output model",
            "--input messages.csv --output model --topics auto",
            "--input 'mail/*.jsonl' --output model --text-column body --keep-columns date,source",
        ),
    ),
    "infer": Page(
        "text_column id_column keep_columns overwrite instances sweeps master verbose config",
        ("--model model --input january.csv --output tagged",),
    ),
    "query": Page(
        "summary topic word by period similar_to text sense relation argument similar tree top "
        "as_json",
        (
            "--model model --topic 3",
            "--model model --by date --period month",
            '--model model --text "The bus was late."',
            "--model senses --word bank",
            '--model classes --relation "a person may eat X"',
        ),
    ),
    "report": Page("names overwrite", ("--model model --output report.html",)),
    "edit": Page(
        "merge drop rename split reduce naming_model overwrite config",
        (
            "--model model --output edited --merge 2,5 --drop 7 --rename 2=Sport",
            "--model model --output themes --reduce 8",
        ),
    ),
    "compare": Page("as_json", ("--model december,january",)),
    "evaluate": Page(
        "id_column label_column format master",
        ("--result model --labels messages.csv --label-column source",),
    ),
    "senses": Page(
        "text_column id_column keep_columns overwrite targets min_target_count instances "
        "granularity context_model seed stop_words lemmatize master verbose config",
        (
            "--input articles.parquet --output senses --targets bank,plant",
            "--input articles.parquet --output senses --min-target-count 200",
        ),
    ),
    "extract": Page(
        "text_column overwrite spacy_model relations master verbose config",
        (
            "--input treebank.conllu --output pairs",
            "--input articles.csv --output pairs --spacy-model en_core_web_sm",
        ),
    ),
    "generalize": Page(
        "relation_column argument_column count_column overwrite topics sweeps held_out seed "
        "min_relation_count taxonomy joint master verbose config",
        (
            "--input pairs.tsv --output classes --topics 8",
            "--input triples.parquet --output classes --topics 50 --joint",
        ),
    ),
    "score": Page(
        "relation_column argument_column overwrite smoothing back_off master verbose config",
        ("--model classes --input pairs.tsv --output scores",),
    ),
    "judge": Page(
        "model ratings output key size",
        (
            "--step relations --model classes --output relations.xlsx",
            "--step arguments --model classes --ratings relations.xlsx --output arguments.xlsx "
            "--key key.xlsx",
            "--step results --ratings arguments.xlsx --key key.xlsx",
        ),
    ),
}

# An option is in the first group that names it, and otherwise in the last.
GROUPS = {
    "Input and output": "model result input labels ratings output overwrite format encoding "
    "columns skip_bad_rows vocabulary instances names snippets",
    "Columns": "*_column keep_columns",
    "Model": "topics targets keep_case seed_words seed_weight init_model remember document_topic "
    "embedding_model joint taxonomy alpha beta learn_priors",
    "Edits": "merge drop rename split reduce naming_model",
    "Words": "stop_words extra_stop_words lemmatize phrases tokenizer token_pattern keep_numbers "
    "keep_markup keep_boilerplate join_hyphens min_*_count max_document_share max_terms",
    "Topics and documents": "summary topic word by period date_format similar_to text",
    "Senses": " ".join(["senses sense between", *SenseTopicSettings.model_fields]),
    "Relations": "relation argument similar sample tree predicate subject object spacy_model "
    "relations smoothing top_k back_off language",
    "Sampling": "sweeps stop_when_level seed held_out perplexity chains consensus warm_up sampler "
    "snapshots snapshot_every shards sync_every",
    "Running": "engine master remote conf exchange checkpoint_every status_file verbose config",
    "Other options": "*",
}
_CONFIG = FieldInfo(
    annotation=str, default=None, description="A TOML file of options. Flags override it."
)
_VALUES = {  # what stands for an option's value, where the last word of its name would mislead
    "PATH": "input output result labels ratings names vocabulary taxonomy seed_words key config",
    "NAME": "*_column",
    "NAMES": "*columns",
    "WORDS": "targets",
    "LANGUAGE": "lemmatize",
    "COLUMN": "by",
    "ID": "similar_to",
    "A,B": "between merge",
    "N=NAME": "rename",
    "URL": "master remote",
    "KEY=VALUE": "conf",
    "SHAPE,RATE": "*_prior",
}


def usage(command: str, settings: type[Settings]) -> str:
    fields = settings.model_fields
    required = {name: field for name, field in fields.items() if _is_required(name, field)}
    spelt = [_spelling(name, required[name]) for name in _in_order(required)]
    return " ".join(["spark-lda", command, *spelt, "[options]"])


def page(command: str, settings: type[Settings], is_whole: bool) -> str:
    """The common options of a command, or all of them, in groups."""
    fields, (common, examples) = settings.model_fields | {"config": _CONFIG}, PAGES[command]
    shown = [
        name
        for name in _in_order(fields)
        if is_whole or name in common.split() or _is_required(name, fields[name])
    ]
    parts = [f"usage: {usage(command, settings)}", textwrap.fill(summary(settings), WIDTH)]
    for title in GROUPS:
        if entries := [_entry(n, fields[n]) for n in shown if _key_of(n, GROUPS) == title]:
            parts.append("\n".join([f"{title}:", *entries]))
    parts.append("\n".join(["Examples:", *(_example(command, words) for words in examples)]))
    if not is_whole:
        parts.append(f"spark-lda {command} --help-all shows all {len(fields)} options.")
    return "\n\n".join(parts)


def summary(settings: type[Settings]) -> str:
    return " ".join(str(settings.__doc__).partition("\n\n")[0].split())


def kinds(annotation: Any) -> Iterator[Any]:
    """The types and literal values in an annotation."""
    yield annotation
    for argument in typing.get_args(annotation):
        yield from kinds(argument)


def _is_required(name: str, field: FieldInfo) -> bool:
    is_data = name in ("input", "labels")  # Only Python can pass a frame instead.
    return field.is_required() or (is_data and "By default" not in str(field.description))


def _key_of(name: str, table: dict[str, str]) -> str | None:
    return next((k for k in table if any(fnmatchcase(name, p) for p in table[k].split())), None)


def _in_order(fields: dict[str, FieldInfo]) -> list[str]:
    patterns = " ".join(GROUPS.values()).split()
    return sorted(
        fields, key=lambda n: next(i for i, p in enumerate(patterns) if fnmatchcase(n, p))
    )


def _choices(field: FieldInfo) -> list[str]:
    return [kind for kind in kinds(field.annotation) if isinstance(kind, str)]


def _spelling(name: str, field: FieldInfo) -> str:
    types, choices, option = list(kinds(field.annotation)), _choices(field), field.alias or name
    if bool in types and str in types:
        return flag(option, "[PATH]")
    if bool in types:
        return flag(option) + (f", {flag(f'no_{option}')}" if field.default else "")
    if choices and len(choices) <= 5:
        return flag(option, "|".join(["N", *choices] if int in types else choices))
    plain = "N" if int in types else "X" if float in types else name.rpartition("_")[2].upper()
    return flag(option, _key_of(name, _VALUES) or plain)


def _entry(name: str, field: FieldInfo) -> str:
    text = " ".join(str(field.description).split())
    if len(choices := _choices(field)) > 5:
        text += f" One of: {', '.join(choices)}."
    if field.default is True:
        text += " On by default."
    elif isinstance(field.default, str | int | float) and field.default is not False:
        text += f" Default: {field.default}."
    lines = textwrap.wrap(text, WIDTH - INDENT, break_on_hyphens=False)
    start = f"  {_spelling(name, field)}  "
    first = start.ljust(INDENT) + lines.pop(0) if len(start) <= INDENT else start.rstrip()
    return "\n".join([first, *(" " * INDENT + line for line in lines)])


def _example(command: str, arguments: str) -> str:
    """Broken only between options, with the shell's backslash."""
    lines = [f"  spark-lda {command}"]
    for option in arguments.replace(" --", "\n--").splitlines():
        if len(f"{lines[-1]} {option} \\") > WIDTH:
            lines.append(" " * 5)
        lines[-1] += f" {option}"
    return " \\\n".join(lines)
