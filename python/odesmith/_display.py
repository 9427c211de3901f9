"""Pictures and tables for people."""

from __future__ import annotations

import html
from collections.abc import Iterable, Mapping, Sequence

MOST_PANELS = 16
MOST_COLUMNS = 20


def plain(text: str) -> str:
    return text.replace("$", r"\$")  # Matplotlib would read a formula.


def label(name: str, units: Mapping[str, str]) -> str:
    return plain(f"{name} [{units[name]}]" if units.get(name) else name)


def html_table(header: Sequence[str], rows: Iterable[Sequence[object]], caption: str) -> str:
    def cells(tag: str, row: Sequence[object]) -> str:
        if len(row) > MOST_COLUMNS:
            row = [*row[: MOST_COLUMNS // 2], "…", *row[-MOST_COLUMNS // 2 + 1 :]]
        texts = (
            f"{cell:.6g}" if isinstance(cell, float) else "" if cell is None else str(cell)
            for cell in row
        )
        return "<tr>" + "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts) + "</tr>"

    body = "".join(cells("td", row) for row in rows)
    return f"<table>{cells('th', header)}{body}</table><p>{html.escape(caption)}</p>"
