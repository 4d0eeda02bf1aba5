"""Find a name in a model, or suggest those that are spelt nearly like it."""

import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.errors import UsageError

SUGGESTIONS = 5


def position(names: pa.ChunkedArray, name: str, kind: str) -> int:
    found: int = pc.index(names, name).as_py()
    if found < 0:
        raise unknown(names, name, kind)
    return found


def unknown(names: pa.ChunkedArray, name: str, kind: str) -> UsageError:
    from rapidfuzz import fuzz, process

    # A name typed without its slot or its template is far by edits, but is held whole.
    holding = names.filter(pc.match_substring(names, name, ignore_case=True))
    shortest = holding.take(pc.sort_indices(pc.utf8_length(holding))[:SUGGESTIONS]).to_pylist()
    near = process.extract(
        name, names.to_pylist(), scorer=fuzz.ratio, limit=SUGGESTIONS, score_cutoff=60
    )
    suggested = list(dict.fromkeys(shortest[:3] + [match[0] for match in near]))[:SUGGESTIONS]
    hint = f"Did you mean {', '.join(map(repr, suggested))}?" if suggested else "None is near it."
    return UsageError(f"The model has no {kind} {name!r}. {hint}")
