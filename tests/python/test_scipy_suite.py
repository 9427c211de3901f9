"""SciPy's own tests of `solve_ivp`, run from the installed SciPy against ours."""

import ast
import inspect
import warnings

import odesmith
import pytest
from scipy.integrate._ivp.tests import test_ivp as theirs

# Only these assertions are left out. The rest of each test runs.
LEFT_OUT = {
    "nfev": "the work of a named method, where odesmith chooses its own",
    "njev": "the same",
    "nlu": "the same",
    "res.message": "SciPy's wording",
}


class WithoutThose(ast.NodeTransformer):
    def visit_Expr(self, node):
        text = ast.unparse(node)
        names = (name if "." in name else f"res.{name}" for name in LEFT_OUT)
        is_left_out = text.startswith("assert") and any(name in text for name in names)
        return ast.copy_location(ast.Pass(), node) if is_left_out else node

    visit_Assert = visit_Expr


def load():
    tree = WithoutThose().visit(ast.parse(inspect.getsource(theirs)))
    for node in tree.body:
        if isinstance(node, ast.FunctionDef):
            node.decorator_list = [
                one for one in node.decorator_list if "param" in ast.unparse(one)
            ]
    names = {"__name__": "their_tests"}
    exec(compile(tree, theirs.__file__, "exec"), names)
    names["solve_ivp"] = odesmith.solve_ivp
    return {
        name: test
        for name, test in names.items()
        if name.startswith("test_") and "solve_ivp" in inspect.getsource(test)
    }


@pytest.fixture
def num_parallel_threads():
    return 1


@pytest.fixture(autouse=True)
def nothing_is_left_to_scipy_or_doubted():
    with warnings.catch_warnings():
        warnings.filterwarnings("error", category=odesmith.OdesmithWarning)
        yield


TESTS = load()
globals().update(TESTS)


def test_they_were_found():
    assert len(TESTS) >= 25
