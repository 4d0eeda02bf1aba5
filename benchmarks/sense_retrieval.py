"""The sense paper's conjecture: do topics over senses find a document's translation more often?"""

import tempfile
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

import spark_lda
from benchmarks.reporting import Options, show, spread
from spark_lda import InferSettings, SensesSettings, TopicsSettings
from spark_lda.corpus.text import languages
from spark_lda.corpus.text.tokenizer import Tokenizer

# The language of the queries, that of their translations, and the number of topics.
CORPORA = {"office_help": ("en", "de", 100)}
SEEDS, UNSEEN, SWEEPS = 3, 500, 300
NO_SENSE = -1


def run(options: Options) -> None:
    rows = [row for name in CORPORA for row in _rows(options, name)]
    show(f"Translations found: the mean of {SEEDS} seeds, and half their range", rows)


def _rows(options: Options, name: str) -> list[dict[str, Any]]:
    pairs, found = _pairs(options, name), dict[str, list[dict[str, float]]]()
    for seed in range(SEEDS):
        for system, scores in _systems(options, name, pairs, seed).items():
            found.setdefault(system, []).append(scores)
    return [{"corpus": name, "topics over": own, **spread(each)} for own, each in found.items()]


def _pairs(options: Options, name: str) -> pd.DataFrame:
    """A column of texts for each of the two languages, without the untranslated pages."""
    *codes, _ = CORPORA[name]
    frame = pd.read_parquet(options.file(f"{name}.parquet"))
    pairs = frame.pivot(index="pair", columns="language", values="text")[codes].dropna()
    detected = languages.detected(pa.array(pairs[codes[1]].tolist()))
    return pairs[[code == codes[1] for code, _ in detected]]


def _systems(
    options: Options, name: str, pairs: pd.DataFrame, seed: int
) -> dict[str, dict[str, float]]:
    """All three have the same tokens, and the same pairs unseen."""
    documents = pairs.reset_index().melt("pair", var_name="language", value_name="text")
    documents["id"] = documents.index
    is_unseen = documents["pair"].isin(pairs.sample(UNSEEN, random_state=seed).index)
    with tempfile.TemporaryDirectory(dir=options.work) as folder:
        tokens = _tagged(documents, is_unseen, folder, seed)
    senses = tokens["sense"]
    counts = tokens[senses != NO_SENSE].groupby("word")["sense"].nunique()
    systems = {
        "words": senses.clip(upper=NO_SENSE),
        "senses": senses,
        "senses, shuffled": _shuffled(tokens, documents["language"], seed),
    }
    found = {}
    for system, tags in systems.items():
        terms = tokens["word"].where(tags == NO_SENSE, tokens["word"] + "#" + tags.astype(str))
        lists = terms.groupby(tokens["id"]).agg(list)
        given = documents.drop(columns="text").assign(
            tokens=[lists.get(number, []) for number in documents["id"]]
        )
        with tempfile.TemporaryDirectory(dir=options.work) as folder:
            mixes = _mixes(given, is_unseen, CORPORA[name][2], folder, seed)
        queries, translations = np.split(np.sqrt(mixes), 2)
        nearest = (queries @ translations.T).argmax(axis=1)  # by Hellinger distance
        found[system] = {
            "senses": 1.0 if system == "words" else counts.mean(),
            "found": np.mean(nearest == np.arange(UNSEEN)),
        }
    return found


def _tagged(documents: pd.DataFrame, is_unseen: pd.Series, folder: str, seed: int) -> pd.DataFrame:
    """Every content word, with its document's ``id`` and a sense from the training documents."""
    model, new = f"{folder}/senses", f"{folder}/new"
    settings = SensesSettings(output=model, seed=seed, engine="process", snippets=False)
    manifest = spark_lda.senses(settings, data=documents[~is_unseen])
    tagging = InferSettings(model=model, output=new, engine="process")
    spark_lda.infer(tagging, data=documents[is_unseen])
    columns = ["id", "position", "sense"]
    uses = pd.concat(pd.read_parquet(f"{own}/occurrences", columns=columns) for own in (model, new))
    table = pa.table({name: documents[name].tolist() for name in ("text", "language")})
    words = Tokenizer.of_model(manifest["model"]).locate(table)
    spelt = words.dictionary.take(words.terms).to_pandas()
    tokens = pd.DataFrame({"id": words.texts, "position": words.positions, "word": spelt})
    tokens = tokens[words.is_content[words.terms]].merge(uses, how="left")
    return tokens.assign(sense=tokens["sense"].fillna(NO_SENSE).astype(int))


def _shuffled(tokens: pd.DataFrame, codes: pd.Series, seed: int) -> pd.Series:
    """The same senses in the same numbers, dealt at random among a word's uses in each language."""
    by_word = tokens["sense"].groupby([tokens["word"], tokens["id"].map(codes)])
    return by_word.transform(np.random.default_rng(seed).permutation)


def _mixes(
    documents: pd.DataFrame, is_unseen: pd.Series, topics: int, folder: str, seed: int
) -> np.ndarray:
    """Of the unseen documents in their order, each inferred without its link."""
    model, new = f"{folder}/topics", f"{folder}/new"
    chain: dict[str, Any] = {"sweeps": SWEEPS, "consensus": False, "seed": seed}
    settings = TopicsSettings(
        output=model, topics=topics, link_column="pair", engine="process", snippets=False, **chain
    )
    spark_lda.topics(settings, data=documents[~is_unseen])
    inferring = InferSettings(model=model, output=new, engine="process")
    spark_lda.infer(inferring, data=documents[is_unseen].drop(columns="pair"))
    return np.stack(pd.read_parquet(f"{new}/document_topics").sort_values("id")["distribution"])
