"""Small corpora with planted answers, under the names and with the columns of the real ones."""

import gzip
import tarfile
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tests import jobs

# No word is in two themes. Each theme starts with its seed words in ``benchmarks.steering``.
THEMES = {
    "business": "company market economy investor merger revenue ledger tariff invoice dividend",
    "entertainment": "film music star actress singer cinema ballet sitcom chorus cartoon",
    "politics": "government election party voters ballot cabinet mayor treaty senate motion",
    "sport": "match team cup striker tennis referee stadium sprint goalkeeper umpire",
    "tech": "computer software technology browser laptop gadget router modem keyboard server",
}
WORDS = {theme: words.split() for theme, words in THEMES.items()}
DOCUMENTS, LENGTH = 300, 40


def write(folder):
    random = np.random.default_rng(0)
    documents = _documents(random)
    tables = dict.fromkeys(("newsgroups", "bbc", "wikipedia"), documents)
    tables |= dict.fromkeys(("senseval", "semeval2010"), _marked_uses(random))
    tables["subtitles"], tables["sp10k_ratings"] = _pairs_and_ratings(random)
    tables["stackoverflow"], tables["office_help"] = (
        _embedded(random, documents),
        _translated(random),
    )
    tables["gadarian"] = [row | {"treatment": int(row["label"] == "sport")} for row in documents]
    for name, rows in tables.items():
        pq.write_table(pa.Table.from_pylist(rows), folder / f"{name}.parquet")
    _write_sgml(documents, folder)
    sentences = (jobs.ROOT / "examples/sentences.conllu").read_bytes() + b"\n"
    (folder / "ud_english_ewt.conllu.gz").write_bytes(gzip.compress(sentences))


def _text(random, theme, length):
    return " ".join(random.choice(WORDS[theme], length))


def _documents(random):
    """Each has one theme, which is its label."""
    themes = random.choice(list(WORDS), DOCUMENTS).tolist()
    return [
        {"id": f"d{number}", "text": _text(random, theme, LENGTH), "label": theme}
        for number, theme in enumerate(themes)
    ]


def _embedded(random, documents):
    centres = dict(zip(WORDS, random.normal(size=(len(WORDS), 12)), strict=True))
    noise = random.normal(0, 0.2, (len(documents), 12))
    return [
        row | {"embedding": centres[row["label"]] + own}
        for row, own in zip(documents, noise, strict=True)
    ]


def _translated(random):
    """Each mixes two themes in its own shares. A German word is the English one with an ending."""
    rows = []
    for pair in range(DOCUMENTS):
        main, other = random.choice(list(WORDS), 2, replace=False).tolist()
        words = f"{_text(random, main, LENGTH)} {_text(random, other, random.integers(20))}".split()
        for code, joint in (("en", " and the "), ("de", "ung und die ")):
            row = {"id": len(rows), "pair": str(pair), "language": code, "label": main}
            rows.append(row | {"text": "".join(word + joint for word in words)})
    return _embedded(random, rows)


def _marked_uses(random):
    """Each target has two senses, whose contexts share no word."""
    rows = []
    for target, theme, _ in product(("pitch", "net"), ("sport", "business"), range(80)):
        before = _text(random, theme, 8) + " "
        text = f"{before}{target} {_text(random, theme, 8)}"
        span = {"start": len(before), "end": len(before) + len(target)}
        rows.append({"id": len(rows), "target": target, "text": text, **span, "label": theme})
    return rows


def _pairs_and_ratings(random):
    """Each relation takes the words of one theme. Those are rated high, and all others low."""
    pairs, ratings = [], []
    for theme, number, slot in product(WORDS, range(6), ("obj", "subj")):
        relation = f"{theme}{number}:{slot}"
        for own, words in WORDS.items():
            for word in words:
                pair = {"relation": relation, "argument": word}
                ratings.append(pair | {"rating": 9.0 if own == theme else 1.0})
                if own == theme and random.random() < 0.7:
                    pairs.append(pair | {"count": int(random.integers(5, 25))})
    return pairs, ratings


def _write_sgml(documents, folder):
    stories = [
        f'<REUTERS NEWID="{number}"><TOPICS><D>{row["label"]}</D></TOPICS>'
        f"<TITLE>{' '.join(row['text'].split()[:8])}</TITLE>"
        f"<BODY>{row['text']}</BODY></REUTERS>"
        for number, row in enumerate(documents)
    ]
    (file := folder / "stories.sgm").write_text("\n".join(stories))
    with tarfile.open(folder / "reuters21578.tar.gz", "w:gz") as archive:
        archive.add(file, file.name)
