"""What is written reads back unchanged, and neither the size of chunks nor the fast paths change a result."""

from contextlib import suppress

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from dtsxpy.errors import PackageError
from dtsxpy.files.flat import reader
from dtsxpy.files.flat.delimited import DelimitedSplitter
from dtsxpy.files.flat.layout import Field, Layout
from dtsxpy.files.flat.refusals import REFUSALS
from dtsxpy.files.flat.rows import BadRow
from dtsxpy.files.flat.writer import FlatFileWriter
from dtsxpy.values.column_casts import convert_column
from dtsxpy.values.columns import dtype_of
from dtsxpy.values.locales import EN_US
from dtsxpy.values.types import WSTR
from tests.support.package_xml import data_type


@st.composite
def layouts(draw, qualifiers=('"', "", "~~")):
    separator, end = draw(st.sampled_from([",", ",", "||"])), draw(st.sampled_from(["\r\n", "\n", "\r", ";;"]))
    qualifier, count = draw(st.sampled_from(qualifiers)), draw(st.integers(1, 3))
    fields = [Field(f"c{i}", end if i == count - 1 else separator, 0, bool(qualifier)) for i in range(count)]
    return Layout(
        fields=tuple(fields),
        qualifier=qualifier,
        code_page=draw(st.sampled_from([1252, 65001, 1200])),
        has_names=draw(st.booleans()),
        always_ends_rows=draw(st.booleans()),
    )


def read(path, layout, chunk_bytes):
    chunks = reader.FlatFileReader(path, layout, lambda _: None, REFUSALS, chunk_bytes=chunk_bytes).chunks()
    return [row for chunk in chunks for row in chunk.fields.rows()]


@settings(max_examples=150)
@given(layout=layouts(qualifiers=['"']), data=st.data(), chunk_bytes=st.sampled_from([3, 16, 1 << 20]))
def test_a_written_file_reads_back_unchanged(tmp_path, monkeypatch, layout, data, chunk_bytes):
    monkeypatch.setattr(reader, "_HEAD_BYTES", 64)
    rows = data.draw(st.lists(st.tuples(*[st.text('ax^é,|"; \r\n', max_size=5)] * len(layout.fields)), max_size=20))
    writer = FlatFileWriter(tmp_path / "f", layout, EN_US, append=False, header="", escape_qualifier=True)
    writer.write([(pl.Series([row[i] for row in rows], dtype=pl.String), WSTR) for i in range(len(layout.fields))])
    writer.commit()
    assert read(tmp_path / "f", layout, chunk_bytes) == rows


pieces = st.lists(
    st.sampled_from(["a", " ", "é", ",", ",", "||", "\r\n", "\r\n", "\n", "\r", '"', '"b"', ";;"]), max_size=30
)


@settings(max_examples=400)
@given(layouts(), pieces.map("".join), st.booleans())
def test_the_fast_paths_agree_with_the_scanner(layout, text, crlf_file):
    assert_agreement(layout, text, crlf_file, True)


values = st.sampled_from(["a", "", " ", '"b"', '"b"', '""', '"c,\r\n""d"', '"\n"', '5"', 'e"f"', '"', '"g"h', "\r"])
lines = st.tuples(st.lists(values, min_size=1, max_size=4).map(",".join), st.sampled_from(["\r\n"] * 5 + ["\n"]))


@settings(max_examples=400)
@given(st.lists(st.booleans(), min_size=2, max_size=3), st.lists(lines.map("".join), max_size=6), *[st.booleans()] * 3)
def test_odd_rows_among_qualified_ones_are_read_as_by_the_scanner(qualified, lines, always_ends, crlf_file, final):
    delimiters = [","] * (len(qualified) - 1) + ["\r\n"]
    fields = tuple(Field("c", delimiter, 0, each) for delimiter, each in zip(delimiters, qualified, strict=True))
    first = "".join('"v"' * field.qualified + field.delimiter for field in fields)
    layout = Layout(fields=fields, qualifier='"', always_ends_rows=always_ends)
    assert_agreement(layout, first + "".join(lines), crlf_file, final)


def assert_agreement(layout, text, crlf_file, final):
    line_end = layout.row_delimiter.replace("\r\n", "\n")
    splitter = DelimitedSplitter(layout, line_end, crlf_file and layout.row_delimiter == "\r\n", {})

    def outcome(split):
        try:
            rows = split(text.encode(), final)
        except BadRow as error:
            return error.index, error.message
        return rows.fields.rows(), rows.raw().to_list(), rows.consumed

    assert outcome(splitter.split) == outcome(splitter.scanner.split)


@settings(max_examples=200)
@given(layout=layouts(), text=pieces.map("".join), chunk_bytes=st.integers(1, 9))
def test_the_size_of_chunks_changes_nothing(tmp_path, monkeypatch, layout, text, chunk_bytes):
    first = "".join(f"v{field.delimiter}" for field in layout.fields) * 2
    monkeypatch.setattr(reader, "_HEAD_BYTES", len(first) + 3)
    (tmp_path / "f").write_bytes((first + text).encode("utf-8-sig"))

    def outcome(size):
        try:
            return read(tmp_path / "f", layout, size)
        except PackageError:
            return "refused"

    assert outcome(chunk_bytes) == outcome(1 << 20)


def test_a_file_too_wide_for_a_pattern_is_read():
    fields = tuple(Field("c", delimiter, 0, True) for delimiter in [","] * 1499 + ["\n"])
    rows = DelimitedSplitter(Layout(fields=fields, qualifier='"'), "\n", False, {}).split(b'"a",5"' + b"," * 1498, True)
    assert rows.fields.rows() == [("a", '5"', *[""] * 1498)]


@settings(max_examples=300)
@given(st.lists(st.text('0129+-. \t"e_x٣', max_size=4), min_size=1, max_size=3), st.sampled_from(["i1", "ui1"]))
def test_integers_that_polars_reads_are_those_that_their_text_converts_to(texts, type):
    layout = Layout(fields=(Field("a", ",", 0, True), Field("b", "\r\n", 0, True)), qualifier='"')
    data, type = "".join(f"{text},b\r\n" for text in texts).encode(), data_type(type)
    with suppress(BadRow):
        read = DelimitedSplitter(layout, "\n", True, {0: dtype_of(type)}).split(data, True).fields["0"]
        as_text = DelimitedSplitter(layout, "\n", True, {}).split(data, True).fields["0"]
        assert read.to_list() in (as_text.to_list(), convert_column(as_text, WSTR, type).values.to_list())
