"""Make the runs that each format version keeps in ``tests/fixtures/format-N/runs``.

Every path is relative to that folder. An unfinished run is named after a finished one with the
same settings, as ``topics.unfinished`` is after ``topics``.
"""

import contextlib
import itertools
import json
import logging
from pathlib import Path

import numpy as np

import spark_lda
from tests import jobs

# A checkpoint at sweep 48 or 49 is measured again at 50, long before a fresh start could catch up.
CHAIN = {"topics": 6, "sweeps": 50, "snapshots": 2, "snapshot_every": 2, "checkpoint_every": 49}
CHAIN |= {"warm_up": 16}
SHARDED = {"shards": 3, "sync_every": 2, "checkpoint_every": 24}
TEXTS = CHAIN | {"input": "inputs/texts.jsonl"}
PAIRS = CHAIN | {"input": "inputs/pairs.tsv", "alpha": 0.1}
WORDS = {"min_target_count": 80, "max_senses": 6, "start_senses": 4}
TURNS = {"senses": "collaborative", "alternations": 2, "alternate_every": 19, "shards": 2}
NEW = {"input": "inputs/new.jsonl"}
TRANSLATED = {"input": "inputs/translated.parquet"}

FINISHED = {
    "topics": ("topics", TEXTS),
    "topics-sharded-integer-ids": ("topics", CHAIN | SHARDED | {"input": "inputs/texts.parquet"}),
    "topics-stop-file": ("topics", TEXTS | {"stop_words": "inputs/stop.txt"}),
    "topics-continued": ("topics", CHAIN | NEW | {"init_model": "topics", "min_term_count": 2}),
    "topics-frozen": ("topics", TEXTS | {"sampler": "frozen", "shards": 3}),
    "topics-split": ("topics", TEXTS | {"slices": 3, "shards": 3}),
    "topics-consensus": ("topics", {"input": "inputs/texts.jsonl", "topics": 6, "snapshots": 1}),
    "topics-embedded": ("topics", CHAIN | TRANSLATED | {"embedding_column": "vector"}),
    "topics-linked": ("topics", CHAIN | TRANSLATED | {"link_column": "pair"}),
    "pairs": ("generalize", PAIRS),
    "pairs-sharded": ("generalize", PAIRS | SHARDED),
    "senses": ("senses", WORDS | {"input": "inputs/texts.jsonl", "checkpoint_every": 2}),
    "standalone": ("topics", TEXTS | WORDS | {"senses": "standalone"}),
    "collaborative-sharded": ("topics", TEXTS | WORDS | TURNS),
    "extract": ("extract", {"input": "inputs/parses.conllu"}),
    "score": ("score", {"input": "inputs/new-pairs.tsv", "model": "pairs"}),
    "infer": ("infer", NEW | {"model": "topics"}),
}

# Each is interrupted when it logs this.
UNFINISHED = {
    "topics.unfinished": "Saved a checkpoint at sweep 49",
    "topics-sharded-integer-ids.unfinished": "Saved a checkpoint at sweep 48",
    "topics-frozen.unfinished": "Saved a checkpoint at sweep 49",
    "topics-split.unfinished": "Saved a checkpoint at sweep 49",
    "topics-embedded.unfinished": "Saved a checkpoint at sweep 49",
    "topics-linked.unfinished": "Saved a checkpoint at sweep 49",
    "pairs.unfinished": "Saved a checkpoint at sweep 49",
    "pairs-sharded.unfinished": "Saved a checkpoint at sweep 48",
    "senses.unfinished": "Senses: 2 of 3 words are done",
    "standalone.unfinished": "Saved a checkpoint at sweep 49",
    "collaborative-sharded.unfinished": "Alternation 2 of 2",
}

# The runs that a new version saves. The files of the others are as they were in an earlier one.
CHANGED = ("topics-frozen", "topics-consensus", "topics-embedded", "topics-linked")
CHANGED += ("pairs", "senses", "standalone")

# A later tokeniser may treat these otherwise, and a stored run must still be known.
ODDITIES = ["The", "won't", "haven", "2024", "Café", "http://example.org/a", "gar\xadden", "ﬁne"]
PARSE = [
    ("Goats", "goat", "NOUN", 2, "nsubj"),
    ("chew", "chew", "VERB", 0, "root"),
    ("dry", "dry", "ADJ", 4, "amod"),
    ("thistles", "thistle", "NOUN", 2, "obj"),
]


def make():
    """Fill the current folder, in which Spark must have been started."""
    write_inputs(Path("inputs"))
    for name in CHANGED:
        command, settings = FINISHED[name]
        run(command, settings | {"output": name})
        if (unfinished := f"{name}.unfinished") in UNFINISHED:
            with interrupted_at(UNFINISHED[unfinished]):
                run(command, settings | {"output": unfinished})


def run(command, settings):
    return getattr(spark_lda, command)(getattr(spark_lda, f"{command.title()}Settings")(**settings))


@contextlib.contextmanager
def interrupted_at(message):
    class Interrupter(logging.Handler):
        def emit(self, record):
            if record.getMessage().startswith(message):
                raise KeyboardInterrupt

    logger, handler = logging.getLogger("spark_lda"), Interrupter()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    except KeyboardInterrupt:
        pass
    else:
        raise AssertionError(f"The run never logged {message!r}.")
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


def documents(count, seed):
    """Lists of 40 words. Each draws on two of six topics, which have 20 words of their own."""
    random = np.random.default_rng(seed)
    words = ["".join(parts) + "x" for parts in itertools.product("bdfgkl", "aeiou", "mnpr")]
    for number in range(count):
        topics = random.choice([number % 6, random.integers(6)], 40, p=[0.8, 0.2])
        yield [words[place] for place in topics * 20 + random.integers(20, size=40)]


def texts(count, seed):
    for number, words in enumerate(documents(count, seed)):
        words[10:10], words[20:20], words[30:30] = ["bank"], ["pool"], ["bark"]
        yield " ".join([ODDITIES[number % len(ODDITIES)], *words]) + "."


def translated(count, seed):
    """Each document in two languages, with a vector that lies near its main topic's axis."""
    random = np.random.default_rng(seed)
    for number, words in enumerate(documents(count, seed)):
        for language, ending in ("en", ""), ("de", "en"):
            text = " ".join(word + ending for word in words)
            vector = random.normal(np.eye(8)[number % 6], 0.1).tolist()
            row = {"id": f"{language}{number}", "pair": f"p{number}", "language": language}
            yield row | {"text": text, "vector": vector}


def write_inputs(folder):
    def write(name, lines):
        (folder / name).write_text("".join(f"{line}\n" for line in lines), "utf-8")

    rows = [{"id": 7 * n - 20, "text": text} for n, text in enumerate(texts(90, seed=0))]
    jobs.write(folder / "texts.parquet", rows)
    for name, some in ("texts.jsonl", texts(90, seed=0)), ("new.jsonl", texts(60, seed=1)):
        write(name, (json.dumps({"id": f"d{n}", "text": text}) for n, text in enumerate(some)))
    jobs.write(folder / "translated.parquet", list(translated(48, seed=3)))
    write("stop.txt", ["the", "won't", "bank", "bamx"])

    pairs = [
        f"r{number} X\t{word}\t{words.count(word)}"
        for number, words in enumerate(documents(72, seed=2))
        for word in sorted(set(words))
    ]
    write("pairs.tsv", ["relation\targument\tcount", *pairs])
    write("new-pairs.tsv", ["relation\targument\tcount", *pairs[:3], "new X\tbamx\t1"])
    write(
        "parses.conllu",
        (
            f"{number}\t{form}\t{lemma}\t{tag}\t_\t_\t{head}\t{relation}\t_\t_"
            for number, (form, lemma, tag, head, relation) in enumerate(PARSE, 1)
        ),
    )
