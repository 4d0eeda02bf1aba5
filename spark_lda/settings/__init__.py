"""Each command's settings. A field is a flag, a TOML key, an argument and a manifest entry."""

from spark_lda.settings.base import (
    JobSettings,
    ReadingSettings,
    Settings,
    column_names,
)
from spark_lda.settings.editing import EditSettings
from spark_lda.settings.identity import identity_of
from spark_lda.settings.inference import (
    CompareSettings,
    EvaluateSettings,
    InferSettings,
    QuerySettings,
    ReportSettings,
)
from spark_lda.settings.knowledge import ExtractSettings, JudgeSettings, ScoreSettings
from spark_lda.settings.senses import SensesSettings
from spark_lda.settings.training import (
    GeneralizeSettings,
    TopicsSettings,
    TrainingSettings,
    resolved,
)

__all__ = [
    "CompareSettings",
    "EditSettings",
    "EvaluateSettings",
    "ExtractSettings",
    "GeneralizeSettings",
    "InferSettings",
    "JobSettings",
    "JudgeSettings",
    "QuerySettings",
    "ReadingSettings",
    "ReportSettings",
    "ScoreSettings",
    "SensesSettings",
    "Settings",
    "TopicsSettings",
    "TrainingSettings",
    "column_names",
    "identity_of",
    "resolved",
]
