"""The topic or sense of each token, carried beside its document's text as two list columns.

One column has the tokens' positions, and the other their labels. ``TOPICS`` and ``SENSES`` name the
two pairs of columns.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

TOPICS = ("topic_positions", "topics")
SENSES = ("sense_positions", "senses")


def schema(id_type: pa.DataType, names: tuple[str, str]) -> pa.Schema:
    """The schema of a document's ``id`` and the two columns ``names``."""
    return pa.schema({"id": id_type} | dict.fromkeys(names, pa.list_(pa.int32())))


def read(
    table: pa.Table, names: tuple[str, str], rows: np.ndarray, positions: np.ndarray
) -> np.ndarray:
    """The label of the token at each ``rows[i]`` and ``positions[i]``; -1 where it has none."""
    if names[0] not in table.column_names:
        return np.full(len(rows), -1, np.int32)
    lists = table[names[0]].combine_chunks()
    places = pc.list_parent_indices(lists).to_numpy() << 32 | lists.flatten().to_numpy()
    wanted, order = rows.astype(np.int64) << 32 | positions, np.argsort(places)
    found = np.append(order, -1)[np.searchsorted(places[order], wanted)]
    values = np.append(pc.list_flatten(table[names[1]]).to_numpy(), -1)
    return np.where(np.append(places, -1)[found] == wanted, values[found], -1).astype(np.int32)


def added(
    table: pa.Table,
    names: tuple[str, str],
    offsets: np.ndarray,
    positions: np.ndarray,
    values: np.ndarray,
) -> pa.Table:
    """The table with these labels in the columns ``names``, in place of any that it had.

    Row ``i`` gets the ``positions`` and ``values`` at ``offsets[i]:offsets[i + 1]``.
    """
    table = table.drop_columns([name for name in names if name in table.column_names])
    for name, flat in zip(names, (positions, values), strict=True):
        lists = pa.ListArray.from_arrays(offsets.astype(np.int32), flat.astype(np.int32))
        table = table.append_column(name, lists)
    return table
