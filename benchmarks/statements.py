"""Statements: whether their shares hold, and how a judge rates them beside an earlier version's.

The first run writes ``statements/sheet.xlsx`` under --work. Fill it in, and run again for the
results. Outputs of an earlier version, under ``statements/earlier``, are shuffled in with the rest.
"""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

import spark_lda
from benchmarks.reporting import Options, show
from spark_lda.knowledge import sentences, sheets, statements
from spark_lda.knowledge.classes.grouping import Grouping
from spark_lda.knowledge.classes.taxonomy import Taxonomy
from spark_lda.lda.model.topic_terms import TopicTerms
from spark_lda.storage.location import Location
from spark_lda.storage.saved import Saved

CORPORA = ("subtitles", "bnc")
WORDNET = Path("/usr/share/wordnet")
SWEEPS = 400
SIZE, SEED = 100, 2028  # of the sample of each corpus's relations
COMMON = 50  # observations of a relation whose "something else" counts, at least
QUESTION = (
    "Rate each claim: 1 is clear and wholly plausible; 2 is useful, with a flaw; 3 is true but "
    "vague; 4 is misleading; 5 is nonsense."
)
KEY = ["item", "model", "version"]


def run(options: Options) -> None:
    folder, models = options.work / "statements", dict[tuple[str, str], Path]()
    rows, shares = [], []
    for corpus in CORPORA:
        for taxonomy in [None, WORDNET] if WORDNET.exists() else [None]:
            output = folder / (name := f"{corpus}-named" if taxonomy else corpus)
            if not (output / "manifest.json").exists():
                settings: dict[str, Any] = {"input": options.file(f"{corpus}.parquet")}
                settings |= {"output": output, "taxonomy": taxonomy, "sweeps": SWEEPS}
                spark_lda.generalize(spark_lda.GeneralizeSettings(**settings, engine="process"))
            shares += _shares(output, taxonomy)
            for version, path in (("earlier", folder / "earlier" / name), ("present", output)):
                if path.exists():
                    models[name, version] = path
                    rows.append({"model": name, "version": version} | _summary(path))
    show("Statements", rows)
    show("Stated shares against held-out ones, by tenths", _by_tenths(np.array(shares)))
    if not (folder / "sheet.xlsx").exists():
        _write_sheets(folder, models)
    elif ratings := _ratings(folder):
        show("Ratings", ratings)


def _summary(output: Path) -> dict[str, Any]:
    rows = pq.read_table(output / statements.TABLE).to_pylist()
    others = [row["other"] for row in rows if row["observations"] >= COMMON]
    return {
        "classes without evidence": sum(not c["observed"] for row in rows for c in row["classes"]),
        "median of something else": float(np.median(others)),
    }


def _shares(output: Path, taxonomy: Path | None) -> list[tuple[float, float]]:
    """Each stated share, and the share of the relation's held-out arguments in that kind.

    The table has only examples of a kind, so its members are found again.
    """
    model, saved = spark_lda.KnowledgeModel(output), Saved(str(output), ["generalize"])
    grouping = Grouping.of(
        TopicTerms.read(saved),
        saved.table("vocabulary", ["term"])["term"].combine_chunks(),
        Taxonomy.read(Location.of(str(taxonomy)), "utf-8") if taxonomy else None,
    )
    mixes, found = dict(zip(model.document_ids(), model.document_topic_matrix(), strict=True)), []
    for relation, seen in pq.read_table(output / "observations").to_pandas().groupby("relation"):
        terms, counts, held = (seen[name].to_numpy() for name in ("term_id", "count", "held_out"))
        if held.any():
            kinds = grouping.kinds(terms, counts, mixes[relation], sentences.DEFAULT_K)
            found += [(kind.share, held[kind.members].sum() / held.sum()) for kind in kinds]
    return found


def _by_tenths(shares: np.ndarray) -> list[dict[str, Any]]:
    """Each statement counts once, so that the commonest relations do not speak for all."""
    tenths = np.minimum(shares[:, 0] * 10, 9).astype(int)
    parts = (shares[tenths == tenth] for tenth in np.unique(tenths))
    return [
        {"kinds": len(part), "stated": part[:, 0].mean(), "held out": part[:, 1].mean()}
        for part in parts
    ]


def _write_sheets(folder: Path, models: dict[tuple[str, str], Path]) -> None:
    """Every version is put in the present wording, which would otherwise give it away."""
    claims, drawn = [], str(folder / "relations.xlsx")
    for (name, version), output in models.items():
        settings: dict[str, Any] = {"model": [output], "output": drawn, "size": SIZE, "seed": SEED}
        spark_lda.judge(spark_lda.JudgeSettings(step="relations", overwrite=True, **settings))
        rows = {
            row["relation"]: row for row in pq.read_table(output / statements.TABLE).to_pylist()
        }
        for row in (rows[item["relation"]] for item in sheets.read(drawn, ["item", "relation"])):
            thin = row["observations"] if row["is_thin"] else None
            claim = sentences.statement(row["relation"], row["classes"], row["other"], thin)
            claims.append((claim, name, version))
    order = np.random.default_rng(SEED).permutation(len(claims))
    items = [(item, *claims[place]) for item, place in enumerate(order, 1)]
    key = [(item, name, version) for item, _, name, version in items]
    sheets.write(
        sheets.Sheet(str(folder / "key.xlsx"), "Keep this from the judges.", KEY, key),
        sheets.Sheet(
            str(folder / "sheet.xlsx"),
            QUESTION,
            ["item", "claim", "rating"],
            [i[:2] for i in items],
        ),
    )


def _ratings(folder: Path) -> list[dict[str, Any]]:
    key = {row["item"]: row for row in sheets.read(str(folder / "key.xlsx"), KEY)}
    given = defaultdict(list)
    for row in sheets.read(str(folder / "sheet.xlsx"), ["item", "rating"]):
        if row["rating"]:
            given[key[row["item"]]["model"], key[row["item"]]["version"]].append(row["rating"])
    rows = []
    for (name, version), listed in sorted(given.items()):
        ratings = np.array(listed)
        shares = {"useful": ratings <= 2, "vague": ratings == 3, "wrong": ratings >= 4}
        means = {column: values.mean() for column, values in (shares | {"mean": ratings}).items()}
        rows.append({"model": name, "version": version, "rated": len(ratings)} | means)
    return rows
