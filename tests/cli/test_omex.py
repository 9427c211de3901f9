"""COMBINE archives and SED-ML."""

import io
import math
import zipfile

import pytest
from harness import odesmith
from sbml_files import DECAY, initial, sbml
from sbml_files import math as mathml
from test_sbml import COMP, external, submodels

PATH = "/sbml:sbml/sbml:model/sbml:listOf{0}/sbml:{1}[@id='{2}']"
S, K = PATH.format("Species", "species", "S"), PATH.format("Parameters", "parameter", "k")
TASK = '<task id="{}" modelReference="{}" simulationReference="course"/>'
COURSE = (
    '<uniformTimeCourse id="course" initialTime="1" outputStartTime="2" outputEndTime="4"'
    ' numberOfPoints="2"><algorithm kisaoID="KISAO:0000019"/></uniformTimeCourse>'
)


def generator(name, formula="v", pointer=f'target="{S}"', task="run"):
    return (
        f'<dataGenerator id="{name}">{mathml(formula)}<listOfVariables>'
        f'<variable id="v" {pointer} taskReference="{task}"/></listOfVariables></dataGenerator>'
    )


def sedml(changes="", course=COURSE, tasks=None, generators=None, source="models/m.xml"):
    generators = generators or generator(
        "time", pointer='symbol="urn:sedml:symbol:time"'
    ) + generator("s")
    return f"""<sedML xmlns="http://sed-ml.org/sed-ml/level1/version3" level="1" version="3">
<listOfModels><model id="base" language="urn:sedml:language:sbml" source="{source}"/>
<model id="changed" source="#base"><listOfChanges>{changes}</listOfChanges></model></listOfModels>
<listOfSimulations>{course}</listOfSimulations>
<listOfTasks>{tasks or TASK.format("run", "changed")}</listOfTasks>
<listOfDataGenerators>{generators}</listOfDataGenerators></sedML>"""


def archive(simulation=None, model=None, more=None):
    members = {"models/m.xml": model or sbml(*DECAY)} | (
        {"a.sedml": simulation} if simulation else {}
    )
    kinds = {name: "sed-ml" if name.endswith("sedml") else "sbml" for name in members}
    contents = "".join(
        f'<content location="./{name}" format="http://identifiers.org/combine.specifications/{kind}"/>'
        for name, kind in kinds.items()
    )
    members |= {"manifest.xml": f"<omexManifest>{contents}</omexManifest>"} | (more or {})
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as file:
        for name, text in members.items():
            file.writestr(name, text)
    return buffer.getvalue()


def decay(start=3, rate=0.5):
    return pytest.approx([start * math.exp(-rate * t) for t in (1, 2, 3)], rel=1e-5)


def test_the_span_and_the_outputs(write):
    run = odesmith("simulate", write("a.omex", archive(sedml())))
    assert (list(run.rows[0]), run.column("t"), run.stderr) == (["t", "S"], [2, 3, 4], "")
    assert run.column("S") == decay()


def test_a_file_of_sedml_beside_its_model(write):
    write("m.xml", sbml(*DECAY))
    assert odesmith("simulate", write("a.sedml", sedml(source="m.xml"))).column("S") == decay()


@pytest.mark.parametrize(
    ("change", "start", "rate"),
    [
        (f'<changeAttribute target="{K}/@value" newValue="2"/>', 3, 2),
        (f'<changeAttribute target="{S}/@initialAmount" newValue="8"/>', 4, 0.5),
        (f'<changeAttribute target="{S}" newValue="8"/>', 8, 0.5),
        (
            f'<computeChange target="{K}/@value">{mathml("v / 4")}<listOfVariables>'
            f'<variable id="v" target="{S}"/></listOfVariables></computeChange>',
            3,
            0.75,
        ),
        (
            f'<changeXML target="{K}"><newXML><parameter id="k" value="1"/></newXML></changeXML>',
            3,
            1,
        ),
    ],
)
def test_changes(write, change, start, rate):
    run = odesmith("simulate", write("a.omex", archive(sedml(change))))
    assert run.column("S") == decay(start, rate)


def test_a_change_that_a_formula_overrides_gets_a_warning(write):
    change = f'<changeAttribute target="{K}/@value" newValue="2"/>'
    run = odesmith(
        "simulate", write("a.omex", archive(sedml(change), sbml(*DECAY, initial("k", 1))))
    )
    assert run.column("S") == decay(3, 1) and "has no effect" in run.stderr


def test_computed_outputs(write):
    amount = generator("n", pointer=f'target="{S}" symbol="KISAO:0000836"')
    outputs = generator("tripled", "3 * v") + amount + generator("rate", pointer=f'target="{K}"')
    outputs += generator("half", "v / 2", f'target="{S}" symbol="KISAO:0000836"')
    run = odesmith("simulate", write("a.omex", archive(sedml(generators=outputs))))
    assert run.column("half") == decay()
    assert (run.column("tripled"), run.column("amount(S)")) == (decay(9), decay(6))
    assert run.column("k") == [0.5] * 3


def test_one_of_several_tasks_is_chosen(write):
    change = f'<changeAttribute target="{K}/@value" newValue="2"/>'
    tasks = TASK.format("run", "changed") + TASK.format("plain", "base")
    file = write("a.omex", archive(sedml(change, tasks=tasks)))
    assert "run and plain" in odesmith("simulate", file, status=2).stderr
    assert odesmith("simulate", file, "--model", "plain").column("S") == decay()


@pytest.mark.parametrize(
    ("simulation", "message"),
    [
        (sedml(course='<steadyState id="course"/>'), "'steadyState' is not supported"),
        (sedml(tasks='<repeatedTask id="run"/>'), "'repeatedTask' is not supported"),
        (sedml(course=COURSE.replace("0019", "0029")), "KISAO:0000029"),
        (sedml(source="urn:miriam:biomodels.db:BIOMD0000000012"), "nothing is fetched"),
        (sedml(source="../outside.xml"), "has no member"),
        (sedml(generators=generator("s", pointer='target="//species"')), "form of XPath"),
        (sedml(generators=generator("s", pointer=f'target="{S}" term="KISAO:0000825"')), "'term'"),
        (sedml(f'<changeAttribute target="{K}x/@value" newValue="1"/>'), "form of XPath"),
        (sedml().replace("'S'", "'T'"), "names nothing"),
    ],
    ids=lambda one: one if len(one) < 40 else "",
)
def test_other_sedml_is_refused_by_name(write, simulation, message):
    write("outside.xml", sbml(*DECAY))
    file = write("a.omex", archive(simulation))
    assert message in odesmith("simulate", file, status=2).stderr
    alone = odesmith("simulate", file, "--model", "models/m.xml", "--at", "1,2,3")
    assert alone.column("S") == decay()


def test_submodels_come_from_the_archive_alone(write, tmp_path):
    def holder(source):
        return sbml(root=COMP, inner=submodels("part"), outer=external(source))

    inside = archive(model=holder("part.xml"), more={"models/part.xml": sbml(*DECAY), "../x": ""})
    run = odesmith("simulate", write("a.omex", inside), "--at", "1,2,3", cwd=tmp_path)
    assert run.column("s0__S") == decay()
    assert [path.name for path in tmp_path.iterdir()] == ["a.omex"]
    assert not (tmp_path.parent / "x").exists()
    outside = archive(model=holder(write("part.xml", sbml(*DECAY))))
    assert "no member" in odesmith("simulate", write("a.omex", outside), "--to", 1, status=2).stderr


def test_the_unpacked_size_is_limited(write):
    content = bytearray(archive())
    entry = content.index(b"PK\1\2")
    content[entry + 24 : entry + 28] = (600 << 20).to_bytes(4, "little")
    assert "512 MiB" in odesmith("simulate", write("a.omex", bytes(content)), status=2).stderr
