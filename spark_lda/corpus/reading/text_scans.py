"""Share text files among the tasks, which open them or have the engine fetch them.

A large file is cut into pieces at the ends of lines. A first pass counts each piece's lines and
rows, so that messages and ids are those of the whole file. It also proves the cuts: the first piece
starts where a row does, and if a piece ends where a row does, the next one starts at a row too.
One task streams any file that fails this.
"""

import codecs
import contextlib
import itertools
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda import limits, progress
from spark_lda.batches import Batches
from spark_lda.corpus.reading import text_stream
from spark_lda.corpus.reading.files import READ_WHOLE
from spark_lda.corpus.reading.forms import Form
from spark_lda.corpus.reading.listing import BYTES_A_SECOND, InputFile, Part, in_tasks
from spark_lda.corpus.reading.problems import Parsed, Scan, in_order
from spark_lda.corpus.reading.shapes import Problem
from spark_lda.corpus.reading.text_files import Piece, Reader
from spark_lda.corpus.reading.text_stream import Content, Text, bytes_between, content_of, is_zipped
from spark_lda.corpus.reading.workbooks import is_workbook
from spark_lda.engines.base import Dataset, Engine
from spark_lda.engines.fetcher import Fetcher
from spark_lda.errors import UsageError
from spark_lda.storage.location import Location

PIECE_BYTES = (2**24, 2**27)  # the least and the most
FETCHED_BYTES = 2**27  # The engine brings a larger file line by line, if it can.
_WORTH_PROCESSES = 2**22  # bytes of files that Python parses line by line
_OPENING_BYTES = 2**23  # the most that the driver reads of a file
_OVERHANG_BYTES = 2**20  # the most that passes from a piece to the one before it
_SPOOLED_BYTES = 2**24  # A task keeps more than this of a fetched file on its disk.
# In these the byte 10 always ends a line, and no line's bytes depend on those before it.
_PLAIN_ENCODINGS = re.compile(r"utf-8(-sig)?|ascii|iso8859-\d+|cp125\d|koi8-.|mac-roman")

Read = Callable[[Part, Content, Piece], Parsed]
# A file's path, where the piece starts (0 for a whole file), and its bytes until the next arrives.
Arrivals = Iterator[tuple[str, int, Content]]
Pieces = dict[str, dict[int, Piece]]  # by path, and then by start


def of_files(engine: Engine, files: Sequence[InputFile], reader: Reader, read: Read) -> Scan:
    """``read`` is one of the reader's methods."""
    total = sum(file.size for file in files)
    cores = engine.cores_for(total / BYTES_A_SECOND)
    share = total // cores + 1
    is_slow = reader.format == "conllu" and total > _WORTH_PROCESSES
    size = min(max(share, _WORTH_PROCESSES if is_slow else PIECE_BYTES[0]), PIECE_BYTES[1])
    is_plain = _PLAIN_ENCODINGS.fullmatch(codecs.lookup(reader.encoding).name)
    is_whole = reader.format in READ_WHOLE or any(is_workbook(f.location.name) for f in files)
    route = _Route(engine, cores, size, has_lines=bool(is_plain) and not is_whole)
    large = route.worth_cutting(files, share)
    with ThreadPoolExecutor(8) as pool:
        forms = zip(large, pool.map(partial(_form_of, reader), large), strict=True)
        pieces = _proven(route, reader, [(file, form) for file, form in forms if form])
    rows, arrivals = route.deliver(files, pieces)
    parts = {file.location.path: Part.of(file) for file in files}
    parse = partial(_read, arrivals, parts, pieces, read, reader.skips_bad_rows)
    return Scan(rows, parse, holds_gil=is_slow)


def _read(
    arrivals: Callable[[Batches], Arrivals],
    parts: Mapping[str, Part],
    pieces: Pieces,
    read: Read,
    skips: bool,
    batches: Batches,
) -> Parsed:
    """Pieces come in any order. After a bad row that will stop the job, only an earlier matters."""
    faulty = None
    for path, start, content in arrivals(batches):
        place = (in_order(parts[path].name), start)
        if faulty and place > faulty:
            continue
        for item in read(parts[path], content, pieces[path][start] if path in pieces else Piece()):
            if isinstance(item, Problem) and not skips:
                faulty = place
            if not (faulty and isinstance(item, pa.Table)):
                yield item
            elif faulty == place:
                break


def _form_of(reader: Reader, file: InputFile) -> Form | None:
    """On the driver: the form that a file's start shows, if it allows cuts."""
    name, held = str(file.location), b""
    # The task that reads the file whole says what is wrong with it.
    with contextlib.suppress(UsageError), file.location.open() as source:
        for block in bytes_between(source, 0, min(file.size, _OPENING_BYTES)):
            held += block
            start = text_stream.decode(name, held[: held.rfind(b"\n") + 1], reader.encoding)
            if len(start) > text_stream.HEAD:
                form = reader.form_of(Text.of(name, start))
                return form if form.can_be_cut else None
    return None


def _proven(route: "_Route", reader: Reader, guesses: Sequence[tuple[InputFile, Form]]) -> Pieces:
    """The pieces of those files that can be read in pieces."""
    forms = {file.location.path: form for file, form in guesses}
    moved = _moved(route, [file for file, form in guesses if form.spans_lines], forms)
    files = [file for file, form in guesses if file.location.path in moved or not form.spans_lines]
    report = partial(_count, reader, forms, moved)
    pieces: Pieces = {}
    for path, counts in route.survey(files, report, lines=pa.int64(), rows=pa.int64()).items():
        if all(rows is not None for _, rows in counts.values()):
            pieces[path], line, row = {}, 1, 1
            for start, (lines, rows) in counts.items():
                piece = moved[path][start] if path in moved else Piece(forms[path])
                pieces[path][start] = piece._replace(first_line=line, first_row=row)
                line, row = line + lines, row + rows
    for file in (file.location for file, _ in guesses):
        if file.path in pieces:
            progress.detail("%s is read in %d pieces.", file, len(pieces[file.path]))
        else:
            progress.detail("One task reads %s, as cutting it might change its rows.", file)
    return pieces


def _moved(route: "_Route", files: Sequence[InputFile], forms: Mapping[str, Form]) -> Pieces:
    """Pieces of files whose rows span lines, with each cut moved on to where a row seems to end."""
    pieces: Pieces = {}
    for path, found in route.survey(files, partial(_overhang, forms), overhang=pa.binary()).items():
        overhangs = [overhang for [overhang] in found.values()]
        if None not in overhangs:
            pieces[path] = {
                start: Piece(forms[path], skipped=len(own), added=added)
                for start, own, added in zip(found, overhangs, [*overhangs[1:], b""], strict=True)
            }
    return pieces


def _overhang(forms: Mapping[str, Form], path: str, start: int, content: Content) -> list[Any]:
    held = b""
    for block in content():
        if len(held := held + block) >= _OVERHANG_BYTES:
            break
    # Only ASCII marks matter here, and Latin-1 has a character for each byte.
    size = forms[path].overhang(held[:_OVERHANG_BYTES].decode("latin-1")) if start else 0
    return [None if size is None else held[:size]]


def _count(
    reader: Reader,
    forms: Mapping[str, Form],
    moved: Pieces,
    path: str,
    start: int,
    content: Content,
) -> list[Any]:
    form, piece = forms[path], moved[path][start] if path in moved else Piece()
    text = reader.text(path, content, piece._replace(first_line=2 if start else 1))
    try:
        rows = form.count(text, reader.shape.lacks_ids(form.columns))
        return [sum(map(text_stream.line_ends, text.chunks())), rows]
    except UsageError:  # Only a task that starts at the top can name the line.
        return [None, None]


@dataclass(frozen=True)
class _Route:
    """How the bytes of files reach the tasks, in pieces of about ``size`` where they are cut."""

    engine: Engine
    cores: int
    size: int
    has_lines: bool  # whether the files can be taken apart at their LF bytes

    def worth_cutting(self, files: Sequence[InputFile], share: int) -> list[InputFile]:
        large = [f for f in files if f.size > self.size and not is_zipped(f.location.name)]
        if not (large and self.has_lines):
            return []
        if fetcher := self.engine.fetcher(file.location for file in files):
            return [file for file in large if fetcher.has_lines(file.location)]
        # Cutting costs a pass, and gains nothing where the files alone keep the cores busy.
        return [file for file in large if file.size > share // 4]

    def deliver(
        self, files: Sequence[InputFile], cut: Collection[str]
    ) -> tuple[Dataset, Callable[[Batches], Arrivals]]:
        """Rows for the tasks, and what makes files and pieces of one partition of them."""
        if not (fetcher := self.engine.fetcher(file.location for file in files)):
            parts = [(file, part) for file in files for part in self._parts(file, cut)]
            tasks = in_tasks(parts, self.cores)
            return self.engine.numbered(len(tasks)), partial(_opened, tasks)
        small, long, in_pieces = [], [], []
        for file, size in ((file.location, file.size) for file in files):
            if file.path in cut:
                in_pieces.append(file)
            elif size > FETCHED_BYTES and self.has_lines and _comes_in_lines(fetcher, file):
                long.append(file)
            elif size <= limits.HELD_BYTES:
                small.append((file, size))
            else:
                raise text_stream.too_large(
                    f"{file}, which Spark can fetch only whole,",
                    "Split it; or save it as UTF-8 in lines that end with LF, under a plain name.",
                )
        sources = [fetcher.whole(small)] if small else []
        sources += [fetcher.lines(long, max(file.size for file in files))] if long else []
        sources += [fetcher.lines(in_pieces, self.size)] if in_pieces else []
        return reduce(lambda a, b: a.union(b), sources), partial(_fetched, fetcher.path_in)

    def _parts(self, file: InputFile, cut: Collection[str]) -> Iterator[Part]:
        if file.location.path not in cut:
            yield Part.of(file)
            return
        count = -(-file.size // self.size)
        for span in itertools.pairwise(file.size * n // count for n in range(count + 1)):
            yield Part.of(file, size=span[1] - span[0])._replace(span=span)

    def survey(
        self, files: Sequence[InputFile], report: Callable[..., list[Any]], **fields: pa.DataType
    ) -> dict[str, dict[int, list[Any]]]:
        """A pass over the files' pieces. What ``report`` says of each, by path and in order."""
        if not files:
            return {}
        schema = pa.schema({"path": pa.binary(), "start": pa.int64(), **fields})
        rows, arrivals = self.deliver(files, {file.location.path for file in files})

        def step(batches: Batches) -> Iterator[pa.Table]:
            for path, start, content in arrivals(batches):
                row = [path.encode(errors="surrogateescape"), start, *report(path, start, content)]
                yield pa.table([[value] for value in row], schema=schema)

        found: dict[str, dict[int, list[Any]]] = defaultdict(dict)
        for row in rows.map(step, schema).collect().sort_by("start").to_pylist():
            path, start, *values = row.values()
            found[path.decode(errors="surrogateescape")][start] = values
        return found


def _comes_in_lines(fetcher: Fetcher, file: Location) -> bool:
    """Not if its start has no LF, as the engine would then hold a line of any size."""
    with file.open() as source:
        blocks = content_of(str(file), source)()
        start = itertools.islice(blocks, _OPENING_BYTES // text_stream.BLOCK_BYTES)
        return fetcher.has_lines(file) and any(b"\n" in block for block in start)


def _opened(tasks: list[list[tuple[InputFile, Part]]], batches: Batches) -> Arrivals:
    for number in [number for batch in batches for number in batch[0].to_pylist()]:
        for file, part in tasks[number]:
            with file.location.open() as source:
                if part.span is None:
                    yield file.location.path, 0, content_of(part.name, source)
                elif (start := _line_start(source, *part.span)) < part.span[1]:
                    end = _line_start(source, part.span[1], file.size)
                    yield file.location.path, start, partial(bytes_between, source, start, end)


def _line_start(source: pa.NativeFile, at: int, end: int) -> int:
    """The first place from ``at`` that starts the file or follows an LF; or else ``end``."""
    if not at:
        return 0
    for block in bytes_between(source, at - 1, end - 1):
        if (found := block.find(b"\n")) >= 0:
            return at + found
        at += len(block)
    return end


def _fetched(path_in: Callable[[str, bool], str], batches: Batches) -> Arrivals:
    for (uri, start), blocks in itertools.groupby(_fetched_bytes(batches), lambda own: own[:2]):
        path = path_in(uri, start is not None)
        if start is None:
            yield path, 0, content_of(path, pa.BufferReader(next(blocks)[2]))
            continue
        # Spark sends the lines only once, and a reader may need several passes.
        with tempfile.SpooledTemporaryFile(_SPOOLED_BYTES) as spool:
            size = sum(spool.write(block) for *_, block in blocks)
            yield path, start, partial(bytes_between, pa.PythonFile(spool, "r"), 0, size)


def _fetched_bytes(batches: Batches) -> Iterator[tuple[str, int | None, pa.Buffer]]:
    """A ``Fetcher``'s rows as (path, start, some bytes). A whole file has no start."""
    for batch in filter(len, batches):
        if "content" in batch.schema.names and batch["content"][0].is_valid:
            for path, cell in zip(batch["path"].to_pylist(), batch["content"], strict=True):
                yield path, None, cell.as_buffer()
            continue
        paths, starts = batch["path"], batch["start"]
        changes = pc.or_(pc.not_equal(paths[1:], paths[:-1]), pc.not_equal(starts[1:], starts[:-1]))
        lines = pc.binary_join_element_wise(batch["line"], b"", b"\n")
        for first, end in itertools.pairwise([0, *(np.flatnonzero(changes) + 1), len(batch)]):
            joined = pc.binary_join(pa.ListArray.from_arrays([int(first), int(end)], lines), b"")
            yield paths[first].as_py(), starts[first].as_py(), joined[0].as_buffer()
