"""Variables and whole arrays among the columns of a result."""

from __future__ import annotations

import re
import unicodedata

import numpy as np

from odesmith._options import Array

INDICES = re.compile(r"\[([-\d, ]+)\]")
MOST_SHOWN = 20


def select(values: Array, names: list[str], name: str, result: str) -> Array:
    """The last axis of `values` has the `names`. An array gets an axis for each of its indices.

    Each such axis starts at the least index. Elements that are not among the names are NaN.
    """
    if name not in names:
        name = INDICES.sub(
            lambda found: found[0].replace(" ", ""), unicodedata.normalize("NFC", name)
        )
    if name in names:
        return values[..., names.index(name)]
    elements = {
        column: [int(index) for group in INDICES.findall(own) for index in group.split(",")]
        for column, own in enumerate(names)
        if INDICES.sub("", own) == name
    }
    if not elements:
        known = list(dict.fromkeys(INDICES.sub("", own) for own in names))
        raise KeyError(f"the {result} has no {name!r}; choose from {known[:MOST_SHOWN]}")
    indices = np.array(list(elements.values()))
    indices -= indices.min(axis=0)
    array = np.full((*values.shape[:-1], *indices.max(axis=0) + 1), np.nan)
    array[(..., *indices.T)] = values[..., list(elements)]
    return array
