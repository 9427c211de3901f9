"""The parts of the source depend on each other in one direction only."""

import ast
import json
import re
import shlex
import subprocess
from graphlib import TopologicalSorter

import pytest
from harness import PROGRAM, ROOT

# The folders that each folder may use directly, beside `base`.
USES = {
    "base": [],
    "numeric": [],
    "expr": [],
    "codegen": ["expr"],
    "model": ["expr", "numeric"],
    "lower": ["model"],
    "formats": ["model"],
    "integrate": ["lower", "codegen"],
    "simulate": ["integrate"],
    "ensemble": ["simulate"],
    "fit": ["ensemble"],
    "infer": ["fit"],
    "analyse": ["ensemble"],
    "report": ["model"],
    "api": ["formats", "infer", "analyse", "report"],
}
SHELLS = {"tune": {"tune"}, "cli": {"cli", "tune"}}
HANDLES = {"odesmith/model.hpp", "odesmith/data.hpp", "odesmith/recording.hpp"}


def reach(folder):
    return {"base", folder}.union(*map(reach, USES[folder]))


def sources(*folders):
    return [path for folder in folders for path in (ROOT / folder).rglob("*.[ch]pp")]


def preprocess(folder, text):
    """Runs the build's compiler with the include path of the folder's target."""
    listed = PROGRAM.parent / "compile_commands.json"
    if not listed.exists():
        pytest.skip("the program is not in its build folder")
    commands = [entry["command"] for entry in json.loads(listed.read_text())]
    words = shlex.split(next(one for one in commands if f"/odesmith_{folder}.dir/" in one))
    compiler = words[1] if words[0].endswith("ccache") else words[0]
    paths = [word for word in words if word.startswith("-I")]
    command = [compiler, "-std=c++20", *paths, "-E", "-P", "-x", "c++", "-"]
    return subprocess.run(command, input=text, cwd=PROGRAM.parent, capture_output=True, text=True)


@pytest.mark.parametrize("folder", [*USES, *SHELLS])
def test_a_folder_finds_only_the_headers_below_it(folder):
    headers = [str(path.relative_to(ROOT / "src")) for path in (ROOT / "src").rglob("*.hpp")]
    probe = "".join(f'#if __has_include("{h}")\n"{h}"\n#endif\n' for h in [*headers, *HANDLES])
    found = set(preprocess(folder, probe).stdout.replace('"', "").split())
    assert {h.split("/")[0] for h in found - HANDLES} == (SHELLS.get(folder) or reach(folder))
    assert found & HANDLES == (HANDLES if folder in [*SHELLS, "api"] else set())


def test_an_include_that_points_up_does_not_compile():
    assert preprocess("report", '#include "base/text.hpp"\n').returncode == 0
    refused = preprocess("report", '#include "simulate/simulate.hpp"\n')
    assert refused.returncode != 0
    assert "simulate/simulate.hpp" in refused.stderr


def test_no_include_goes_round_the_layers():
    for path in sources("src", "include", "python/src"):
        assert not re.search(r'#include ["<].*\.\./', path.read_text()), path


def test_the_python_module_includes_only_public_headers():
    for path in sources("python/src"):
        for header in re.findall(r'#include "(.*)"', path.read_text()):
            assert header.startswith("odesmith/") or "/" not in header, path


def test_no_library_line_spells_a_flag():
    flags = set()
    for path in sources("src/cli"):
        flags.update(re.findall(r'["\s,](--[a-z][a-z-]+)', path.read_text()))
    assert "--estimate" in flags
    library = sources("python/src", *(f"src/{folder}" for folder in USES))
    library += (ROOT / "src").rglob("*.py")
    for path in library:
        for number, line in enumerate(path.read_text().splitlines(), 1):
            spelled = flags.intersection(re.findall(r"""["'][^"']*?(--[a-z][a-z-]+)""", line))
            assert not spelled, f"{path}:{number}"


def test_the_python_modules_form_no_circle():
    imports = {}
    for path in (ROOT / "python" / "odesmith").glob("_[a-z]*.py"):
        used = imports[f"odesmith.{path.stem}"] = set()
        # The walk also finds imports inside functions, and those for type checkers.
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                used.update(name.name for name in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, path
                used.update([node.module, *(f"{node.module}.{name.name}" for name in node.names)])
    order = list(TopologicalSorter(imports).static_order())  # It raises an error for a circle.
    assert order.index("odesmith._solution") < order.index("odesmith._model")
