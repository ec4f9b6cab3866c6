"""Figures and tables as the bytes of a file."""

import io
from collections.abc import Sequence
from typing import Literal

from lake.formats import write_csv
from pipeline.figures.description import Figure
from pipeline.figures.page import FileFormat, Width
from pipeline.figures.tables import Table, figure_table, to_latex


def table_file(table: Table, file_format: Literal["csv", "tex"]) -> bytes:
    if file_format == "tex":
        return to_latex(table).encode()
    text = io.StringIO()
    write_csv(text, table.columns, table.rows)
    return text.getvalue().encode()


def figure_files(figure: Figure, formats: Sequence[FileFormat], width: Width) -> dict[str, bytes]:
    if not formats:
        return {}
    from pipeline.figures.paper.files import to_files

    return to_files(figure, formats, width)


def figure_file(figure: Figure, file_format: FileFormat | Literal["csv"], width: Width = "single") -> bytes:
    if file_format == "csv":
        return table_file(figure_table(figure), "csv")
    return figure_files(figure, [file_format], width)[file_format]
