"""Topics or senses of a document's words, carried beside its text as two list columns."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

TOPICS = ("topic_positions", "topics")
SENSES = ("sense_positions", "senses")


def schema(id_type: pa.DataType, names: tuple[str, str]) -> pa.Schema:
    """Of documents' ids with TOPICS or SENSES."""
    return pa.schema({"id": id_type} | dict.fromkeys(names, pa.list_(pa.int32())))


def read(
    table: pa.Table, names: tuple[str, str], rows: np.ndarray, positions: np.ndarray
) -> np.ndarray:
    """The value of the word at each row and position, or -1."""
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
    """The table with these marks, where row ``i`` has those at ``offsets[i]:offsets[i + 1]``."""
    table = table.drop_columns([name for name in names if name in table.column_names])
    for name, flat in zip(names, (positions, values), strict=True):
        lists = pa.ListArray.from_arrays(offsets.astype(np.int32), flat.astype(np.int32))
        table = table.append_column(name, lists)
    return table
