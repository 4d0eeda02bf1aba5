"""After a change of settings, rewrite keywords.py: python -m tests.settings.test_keywords"""

import ast
import inspect
import pydoc
import typing
from pathlib import Path

import pytest

import spark_lda
from spark_lda import GeneralizeSettings, SensesSettings, TopicsSettings
from spark_lda.settings import introspection, keywords

FITS = {
    spark_lda.TopicModel: TopicsSettings,
    spark_lda.KnowledgeModel: GeneralizeSettings,
    spark_lda.SenseModel: SensesSettings,
}


def expected_source():
    """keywords.py, with its classes made from the settings."""
    topics, generalize, senses = (
        {
            f"{name}: {introspection.accepted(field)}": None
            for name, field in kind.model_fields.items()
            if name not in {*introspection.FILES, "topics"}
        }
        for kind in FITS.values()
    )
    every = topics.keys() & generalize.keys() & senses.keys()
    training, text = (topics.keys() & other.keys() - every for other in (generalize, senses))
    classes = {
        "_Job(TypedDict": every,
        "_Training(_Job": training - every,
        "_Text(_Job": text - every,
        "TopicsKeywords(_Training, _Text": topics.keys() - every - training - text,
        "GeneralizeKeywords(_Training": generalize.keys() - every - training,
        "SensesKeywords(_Text": senses.keys() - every - text,
    }
    return Path(keywords.__file__).read_text().partition("\n\nclass ")[0] + "".join(
        f"\n\nclass {head}, total=False):\n" + "".join(f"    {line}\n" for line in sorted(lines))
        for head, lines in classes.items()
    )


def test_the_keywords_for_editors_are_the_settings():
    assert ast.dump(ast.parse(inspect.getsource(keywords))) == ast.dump(
        ast.parse(expected_source())
    ), __doc__


@pytest.mark.parametrize(("model", "kind"), FITS.items())
def test_fit_shows_its_options(model, kind):
    options = kind.model_fields.keys() - {"input", "output", "overwrite", "topics"}
    parameters, shown = inspect.signature(model.fit).parameters, pydoc.render_doc(model.fit)
    assert parameters.keys() - {"documents", "topics", "terms", "embeddings"} == options
    for name in options:
        assert parameters[name].default == kind.model_fields[name].default
        assert f"    {name} : " in shown
    [typed] = typing.get_args(model.fit.__annotations__["settings"])
    assert typed.__optional_keys__ == options


@pytest.mark.parametrize("name", [n for n in spark_lda.__all__ if n.endswith("Settings")])
def test_a_settings_class_shows_its_options(name):
    kind = getattr(spark_lda, name)
    assert kind.model_fields.keys() <= inspect.signature(kind).parameters.keys()
    assert all(f"\n{field} : " in kind.__doc__ for field in kind.model_fields)


if __name__ == "__main__":
    Path(keywords.__file__).write_text(expected_source())
