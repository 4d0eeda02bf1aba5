"""Collapsed Gibbs topic models, on Apache Spark or in one process.

The names here, in ``spark_lda.ml`` and in ``spark_lda.sklearn`` are the whole public API. Each is
imported on first use, so that asking a saved model a question loads neither Spark nor a compiler.
"""

import lazy_loader

__version__ = "0.4.0"

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "commands.compare": ["compare"],
        "commands.evaluate": ["evaluate"],
        "knowledge.extract": ["extract"],
        "knowledge.generalize": ["generalize"],
        "commands.infer": ["infer"],
        "knowledge.judge": ["judge"],
        "commands.query": ["query"],
        "commands.report": ["report"],
        "knowledge.score": ["score"],
        "word_senses.job": ["senses"],
        "topic_models.editing.job": ["edit"],
        "topic_models.job": ["topics"],
        "errors": ["RunError", "UsageError"],
        "knowledge.model": ["KnowledgeModel"],
        "topic_models.model": ["TopicModel"],
        "word_senses.model": ["SenseModel"],
        "settings": [
            "CompareSettings",
            "EditSettings",
            "EvaluateSettings",
            "InferSettings",
            "SensesSettings",
            "ExtractSettings",
            "GeneralizeSettings",
            "JudgeSettings",
            "QuerySettings",
            "ReportSettings",
            "ScoreSettings",
            "TopicsSettings",
        ],
    },
)
