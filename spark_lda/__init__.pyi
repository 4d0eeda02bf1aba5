# For type checkers, which cannot follow the lazy imports. A test keeps the two lists equal.
from spark_lda.commands.compare import compare as compare
from spark_lda.commands.evaluate import evaluate as evaluate
from spark_lda.commands.infer import infer as infer
from spark_lda.commands.query import query as query
from spark_lda.commands.report import report as report
from spark_lda.errors import RunError as RunError
from spark_lda.errors import UsageError as UsageError
from spark_lda.knowledge.extract import extract as extract
from spark_lda.knowledge.generalize import generalize as generalize
from spark_lda.knowledge.judge import judge as judge
from spark_lda.knowledge.model import KnowledgeModel as KnowledgeModel
from spark_lda.knowledge.score import score as score
from spark_lda.settings import CompareSettings as CompareSettings
from spark_lda.settings import EditSettings as EditSettings
from spark_lda.settings import EvaluateSettings as EvaluateSettings
from spark_lda.settings import ExtractSettings as ExtractSettings
from spark_lda.settings import GeneralizeSettings as GeneralizeSettings
from spark_lda.settings import InferSettings as InferSettings
from spark_lda.settings import JudgeSettings as JudgeSettings
from spark_lda.settings import QuerySettings as QuerySettings
from spark_lda.settings import ReportSettings as ReportSettings
from spark_lda.settings import ScoreSettings as ScoreSettings
from spark_lda.settings import SensesSettings as SensesSettings
from spark_lda.settings import TopicsSettings as TopicsSettings
from spark_lda.topic_models.editing.job import edit as edit
from spark_lda.topic_models.job import topics as topics
from spark_lda.topic_models.model import TopicModel as TopicModel
from spark_lda.word_senses.job import senses as senses
from spark_lda.word_senses.model import SenseModel as SenseModel

__version__: str
