"""Right-hand sides as SciPy's users write them, against closed forms or SciPy at rtol 1e-10."""

import runpy
import warnings

import numpy as np
import odesmith
import pytest
from harness import ROOT

FOUND = runpy.run_path(ROOT / "tests" / "data" / "scipy" / "idioms.py")
FASTER_IN_NUMPY = {"matrix_300", "kuramoto_100"}


@pytest.mark.parametrize("idiom", FOUND["IDIOMS"], ids=lambda one: one.name)
def test_idiom(idiom):
    right = np.asarray(idiom.call(FOUND["tight"]) if idiom.right is None else idiom.right)
    for _ in range(2):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            value = np.asarray(idiom.call(odesmith.solve_ivp), dtype=float)
        is_handed_over = any("called back by SciPy" in str(one.message) for one in caught)
        assert is_handed_over == (idiom.expect == "scipy" or idiom.name in FASTER_IN_NUMPY)
        if idiom.name in FASTER_IN_NUMPY:
            right = idiom.call(FOUND["scipy"].integrate.solve_ivp)
        assert value.shape == right.shape
        assert abs(value - right).max() <= idiom.tolerance * (abs(right).max() or 1)
