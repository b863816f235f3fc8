"""Patterns, in Polars' syntax, for rows with a one-character separator and qualifier. Each includes the line end."""

from typing import NamedTuple

from dtsxpy.files.flat.layout import Layout


class RowPatterns(NamedTuple):
    """Any CSV reader takes a `regular` row as SSIS does.

    A `sure` one may be short, long or blank, or hold a stray qualifier, but no other row bears on where it ends.
    """

    regular: str
    sure: str


def row_patterns(layout: Layout, crlf_file: bool) -> RowPatterns:
    quote, separator = (f"\\x{ord(each):02x}" for each in (layout.qualifier, layout.separator or ""))
    quoted, bare = f"{quote}(?:[^{quote}]|{quote}{quote})*{quote}", rf"[^{quote}{separator}\r\n]*"
    regular = separator.join(f"(?:{quoted}|{bare})" if field.qualified else bare for field in layout.fields)

    def any_field(qualified: bool, stops: str) -> str:
        return rf"(?:{quoted}|[^{quote}{stops}\r\n][^{stops}\r\n]*|)" if qualified else rf"[^{stops}\r\n]*"

    leading = [any_field(field.qualified, separator) for field in layout.fields[:-1]]
    sure = [separator.join([*leading, any_field(layout.fields[-1].qualified, "")]), layout.padding and " *"]
    if layout.always_ends_rows and len(set(leading)) == 1:
        sure.append(f"{leading[0]}(?:{separator}{leading[0]}){{0,{len(leading) - 1}}}")
    end = r"\r\n" if crlf_file else r"\r?\n"
    return RowPatterns(rf"{regular}(?:\r?\n|\z)", f"(?:{'|'.join(sure)}){end}")
