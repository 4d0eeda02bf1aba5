"""Each command's settings. A field is a flag, a TOML key, an argument and a manifest entry."""

from spark_lda.settings.answers import QuerySettings
from spark_lda.settings.base import JobSettings, Settings, flag
from spark_lda.settings.knowledge import ExtractSettings, JudgeSettings, ScoreSettings
from spark_lda.settings.training import GeneralizeSettings, TopicsSettings, TrainingSettings

__all__ = [
    "ExtractSettings",
    "GeneralizeSettings",
    "JobSettings",
    "JudgeSettings",
    "QuerySettings",
    "ScoreSettings",
    "Settings",
    "TopicsSettings",
    "TrainingSettings",
    "flag",
]
