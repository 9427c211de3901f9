"""Installs as a user would, outside the checkout, and runs the manual's first examples there."""

import os
import shutil
import subprocess
import sys

import pytest
from harness import EXAMPLES, ROOT, blocks

FIRST = {
    tag[0]: text
    for page in ("python.md", "cpp.md")
    for tag, text in reversed(blocks(ROOT / "docs" / page))
}
FITTED = "1.777"  # ka by R's nls.


def run(*command, cwd):
    done = subprocess.run(
        command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    return tmp_path


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_pip(origin, folder, monkeypatch):
    if origin == "git" and not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    source = (
        next((ROOT / "build" / "dist").glob("*.whl")) if origin == "wheel" else f"git+file://{ROOT}"
    )
    # With the options and the compiler's name of the build that is already in ccache.
    monkeypatch.setenv("CXX", os.environ.get("CXX", "c++"))
    options = ["--config-settings=cmake.define.ODESMITH_WERROR=ON"] if os.environ.get("CI") else []
    run(sys.executable, "-m", "venv", "new", cwd=folder)
    run("new/bin/python", "-m", "pip", "install", "--no-compile", *options, source, cwd=folder)
    assert FITTED in run("new/bin/python", "-I", "-c", FIRST["python"], cwd=folder)
    arguments = ["examples/theophylline.ode", "examples/theophylline.csv", "--estimate", "ka,ke,V"]
    assert FITTED in run("new/bin/odesmith", "fit", *arguments, cwd=folder)


def test_an_outside_cmake_project(folder):
    run("cmake", "--install", ROOT / "build", "--prefix", "prefix", cwd=folder)
    (folder / "main.cpp").write_text(FIRST["cpp"])
    (folder / "CMakeLists.txt").write_text(FIRST["cmake"])
    run("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={folder / 'prefix'}", cwd=folder)
    run("cmake", "--build", "build", cwd=folder)
    assert FITTED in run("build/app", cwd=folder)
