"""Runs the examples of the README and the manual.

A block tagged with a file's name is saved as that file. In a `console` block each command is run,
and the lines below it must be what it prints, to the digits shown; `...` stands for any lines.
"""

import re
import shlex
import shutil
import subprocess

import pytest
from harness import EXAMPLES, PAGES, PROGRAM, blocks

NUMBER = re.compile(r"(?<![\w.])(-?\d+\.?\d*(?:e[-+]?\d+)?)(?![\w])")


def same_number(shown, printed):
    digits, _, exponent = shown.partition("e")
    last_place = 10.0 ** (int(exponent or 0) - len(digits.partition(".")[2]))
    return abs(float(shown) - float(printed)) <= 0.51 * last_place


def same_line(shown, printed):
    a, b = (NUMBER.split(" ".join(line.split())) for line in (shown, printed))
    return a[::2] == b[::2] and all(map(same_number, a[1::2], b[1::2]))


def matches(shown, printed):
    if not shown:
        return not printed
    if shown[0].strip() == "...":
        return any(matches(shown[1:], printed[skipped:]) for skipped in range(len(printed) + 1))
    return bool(printed) and same_line(shown[0], printed[0]) and matches(shown[1:], printed[1:])


def test_the_comparison_can_fail():
    assert matches(["x 1.23", "...", "end"], ["x  1.2349", "a", "b", "end"])
    assert not matches(["x 1.23"], ["x 1.24"])
    assert not matches(["x 1.23"], ["x 1.23", "more"])


def case_of(page):
    # An OpenCL driver leaks, so a sanitized program cannot run the examples that load one.
    marks = [pytest.mark.heavy] if page.name == "device.md" else []
    return pytest.param(page, marks=marks, id=page.name)


@pytest.mark.parametrize(
    "page", [case_of(page) for page in PAGES if "```console" in page.read_text()]
)
def test_examples(page, tmp_path):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    for (kind, *file), text in blocks(page):
        if file:
            (tmp_path / file[0]).write_text(text)
        if kind != "console":
            continue
        for example in re.split(r"^\$ ", text.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
            command, *shown = example.rstrip().splitlines()
            program, *arguments = shlex.split(command, comments=True)
            assert program in ("odesmith", "scripts/run")
            done = subprocess.run(
                [PROGRAM, *arguments],
                cwd=tmp_path,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                timeout=300,
            )
            assert done.returncode == 0 or re.search("error:|warning:", example), done.stdout
            assert not shown or matches(shown, done.stdout.rstrip().splitlines()), (
                f"{command}\n{done.stdout}"
            )


def anchors_of(page):
    text = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", text, flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    def leads_somewhere(file, anchor):
        target = page.parent / file if file else page
        return target.exists() and (not anchor or anchor in anchors_of(target))

    # In code, u[i](0) is no link.
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", prose)
    assert [link for link in links if not leads_somewhere(*link)] == []
