"""A stand-in for scikit-learn's ``LatentDirichletAllocation``, fitted by Gibbs sampling."""

try:
    from sklearn.utils.validation import validate_data as _  # noqa: F401
except ImportError as error:
    raise ImportError(
        "spark_lda.sklearn needs scikit-learn 1.6 or later: pip install 'spark-lda[sklearn]'"
    ) from error

from spark_lda.sklearn.estimator import LatentDirichletAllocation

LatentDirichletAllocation.__module__ = __name__  # Pickles name it by its public path.

__all__ = ["LatentDirichletAllocation"]
