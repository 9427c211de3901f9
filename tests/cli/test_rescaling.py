"""The answer and the work do not depend on the units of the states or of time."""

import random
import re

import pytest
from harness import odesmith, read_rows
from test_problems import INDEX, PROBLEMS


def rescaled(text, factors, clock):
    """The model in states that are `factors` times the old ones, and a time `clock` times."""

    def old(expression):
        def in_new_terms(match):
            name, primes = match.groups()
            if name in factors:
                return f"({match[0]}*{clock ** len(primes) / factors[name]!r})"
            return f"(t/{clock!r})" if name == "t" else match[0]

        return re.sub(r"(?<![\w.])([^\W\d]\w*)('*)", in_new_terms, expression)

    def assignment(statement):
        left, right = (side.strip() for side in statement.split("=", 1))
        left = re.sub(r"^d(\w+)/dt$", r"\1'", left)
        name = re.match(r"\w+", left)[0]
        factor = factors[name] / clock ** left.count("'") if name in factors else 1
        return f"{left} = {factor!r}*({old(right)})"

    lines = []
    text = re.sub(r"#.*| \[[^]]*\]| \{.*\}", "", text)
    for line in re.sub(r"([-+*/(]) *\n", r"\1", text).splitlines():
        if event := re.match(r"when (.*) then (.*)", line):
            lines.append(f"when {old(event[1])} then {assignment(event[2])}")
        elif "=" in line:
            lines.append(assignment(line))
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("name", INDEX)
def test_any_scale(name, write):
    reference = read_rows((PROBLEMS / f"{name}.csv").read_text())
    columns = list(reference[0])[1:]
    text = (PROBLEMS / f"{name}.ode").read_text()
    draw = random.Random(name)

    def solve(factors, clock):
        times = ",".join(repr(row["t"] * clock) for row in reference)
        model = write("scaled.ode", rescaled(text, factors, clock))
        result = odesmith("simulate", model, "--at", times, "--json").json
        assert result["warnings"] == []
        for column in columns:
            factor = factors[column.rstrip("'")] / clock ** column.count("'")
            known = [row[column] * factor for row in reference]
            assert result["columns"][column] == pytest.approx(
                known, rel=0, abs=1e-5 * max(map(abs, known))
            )
        unchecked = odesmith("simulate", model, "--at", times, "--json", "--no-verify").json
        return unchecked["statistics"]["steps"]

    steps = solve(dict.fromkeys(columns, 1.0), 1.0)
    for _ in range(1 if len(columns) > 14 else 5):
        factors = {column: 10 ** draw.uniform(-30, 30) for column in columns}
        assert solve(factors, 10 ** draw.uniform(-9, 9)) == pytest.approx(steps, rel=0.25)
