"""What the functions with SciPy's arguments share."""

from __future__ import annotations

from typing import Any

import numpy as np

from odesmith._display import html_table

SHOWN_ROWS = 11


def handed_over(reason: Exception) -> str:
    return f"the function cannot be traced, since {reason}; it is called back by SciPy instead"


class Result(dict[str, Any]):
    """A dictionary whose items are attributes too."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    def __dir__(self) -> list[str]:
        return list(self)

    def __repr__(self) -> str:
        width = max(map(len, self), default=0)
        with np.printoptions(threshold=6, edgeitems=2, precision=6):
            texts = {
                name: str(value).replace("\n", "\n" + " " * (width + 2))
                for name, value in self.items()
            }
        return "\n".join(f"{name:>{width}}: {text}" for name, text in texts.items())

    def _repr_html_(self) -> str:
        name = "t" if "t" in self else "x"
        count = len(self[name])
        shown = np.unique(np.linspace(0, count - 1, min(count, SHOWN_ROWS)).astype(int))
        rows = ([float(self[name][k]), *self.y[:, k].tolist()] for k in shown)
        header = [name, *(f"y[{i}]" for i in range(len(self.y)))]
        return html_table(header, rows, f"{len(shown)} of {count} rows. {self.message}")
