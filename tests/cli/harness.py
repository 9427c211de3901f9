"""Runs the program as a user would, and reads what it prints."""

import csv
import json
import os
import re
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

# A background job ignores Ctrl-C, and so would the programs that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("ODESMITH", ROOT / "build" / "odesmith")).resolve()
# A sanitizer reserves terabytes of addresses and is many times slower, so it gets no cap.
SANITIZED = any(name in PROGRAM.read_bytes() for name in (b"__asan_init", b"__tsan_init"))
PATIENCE = 1800 if SANITIZED else 300  # Seconds, after which a command counts as hung.
DATA = ROOT / "tests" / "data"
EXAMPLES = ROOT / "examples"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    """The fenced blocks of a page, each as the words of its tag and its text."""
    found = re.findall(r"^```(\w.*?)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [(tag.split(), text) for tag, text in found]


def shared(folder):
    """A folder of others' files, which lies beside the checkout; skips where it is absent."""
    path = ROOT.parent / "shared" / folder
    if not path.is_dir():
        pytest.skip(f"../shared/{folder} is not there")
    return path


def read_rows(text):
    rows = csv.DictReader(text.splitlines())
    return [{k: v if k == "sweep_status" else float(v) for k, v in row.items()} for row in rows]


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str

    @property
    def rows(self):
        return read_rows(self.stdout)

    @property
    def json(self):
        return json.loads(self.stdout)

    def column(self, name):
        return [row[name] for row in self.rows]


def odesmith(*arguments, cwd=None, status=0):
    """`status` is the exit status that is expected, or None for any."""
    done = subprocess.run(
        [PROGRAM, *map(str, arguments)], cwd=cwd, capture_output=True, text=True, timeout=PATIENCE
    )
    assert status is None or done.returncode == status, done.stderr
    return Run(done.returncode, done.stdout, done.stderr)
