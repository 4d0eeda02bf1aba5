"""The keywords of each ``fit``, for editors and type checkers.

The classes are made from the settings by ``python -m tests.settings.test_keywords``.
"""

from collections.abc import Collection, Mapping
from os import PathLike
from typing import Any, Literal, TypedDict


class _Job(TypedDict, total=False):
    checkpoint_every: int | None
    columns: str | Collection[str]
    conf: Mapping[str, Any]
    encoding: str
    engine: Literal["auto", "spark", "process"]
    format: (
        Literal[
            "parquet",
            "csv",
            "tsv",
            "jsonl",
            "json",
            "conllu",
            "lines",
            "files",
            "table",
            "mallet",
            "libsvm",
            "ldac",
            "uci",
            "mm",
            "wide",
        ]
        | None
    )
    master: str | None
    remote: str | None
    seed: int
    skip_bad_rows: bool
    snippets: bool | None
    status_file: str | PathLike[str] | None
    verbose: bool | None


class _Training(_Job, total=False):
    alpha: float | None
    beta: float | None
    chains: int | None
    count_column: str
    exchange: Literal["auto", "resident", "rounds"]
    held_out: float
    init_model: str | PathLike[str] | None
    learn_priors: bool | None
    sampler: Literal["exact", "frozen"] | None
    shards: int | None
    slices: int | None
    snapshot_every: int | None
    snapshots: int | None
    stop_when_level: bool
    sweeps: int | None
    sync_every: int
    warm_up: int | None


class _Text(_Job, total=False):
    base_vocabulary: int
    context: Literal["window", "sentence", "none"]
    context_model: str | PathLike[str] | None
    context_model_uses: int
    epsilon: float
    extra_stop_words: str | Collection[str] | PathLike[str] | None
    gamma: float
    gamma_prior: str | Collection[float] | None
    granularity: Literal["coarse", "fine", "none"] | None
    id_column: str
    join_hyphens: bool
    kappa: float
    kappa_prior: str | Collection[float] | None
    keep_boilerplate: bool
    keep_columns: str | Collection[str]
    keep_markup: bool
    keep_numbers: bool
    language_column: str
    lemmatize: str | None
    link_column: str | None
    max_contexts: int
    max_senses: int
    min_sense_share: float
    min_target_count: int
    neighbours: int
    phrases: bool
    start_senses: int
    stop_words: str | Collection[str] | PathLike[str]
    substitutes: int
    text_column: str
    token_pattern: str | None
    tokenizer: Literal["words", "whitespace"]
    tokens_column: str
    window: int


class TopicsKeywords(_Training, _Text, total=False):
    alternate_every: int | None
    alternation_sweeps: int
    alternations: int
    consensus: bool | None
    document_topic: Literal["distinctive", "likeliest"]
    embedding_column: str | None
    embedding_model: str | PathLike[str] | None
    max_document_share: float | None
    max_terms: int | None
    min_document_count: int | None
    min_term_count: int | None
    remember: float | None
    rho: float
    rho_prior: str | Collection[float] | None
    seed_weight: float
    seed_words: str | PathLike[str] | Mapping[str, Any] | None
    sense_model: str | PathLike[str] | None
    sense_sweeps: int
    senses: Literal["none", "standalone", "collaborative"]
    term_column: str
    vocabulary: str | PathLike[str] | None


class GeneralizeKeywords(_Training, total=False):
    argument_column: str
    joint: bool
    min_relation_count: int
    object_column: str
    predicate_column: str
    relation_column: str
    subject_column: str
    taxonomy: str | PathLike[str] | None


class SensesKeywords(_Text, total=False):
    end_column: str
    instances: bool
    keep_case: bool
    start_column: str
    sweeps: int
    target_column: str
    targets: str | Collection[str] | PathLike[str] | None
