"""`tune`: its page in Chromium, and what its server refuses."""

import http.client
import json
import shutil
import subprocess
from math import exp
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from harness import PROGRAM, odesmith

MODEL = """time from 0 to 10
y' = -k * y
y(0) = 2 * half
k = 1 [1/s] {min = 0}
half = 1
"""
TIMES = range(1, 9)
# Synthetic: 3 exp(-0.4 t).
TABLE = "t,y\n" + "".join(f"{t},{3 * exp(-0.4 * t)}\n" for t in TIMES)


def rss(k, start):
    return sum((start * exp(-k * t) - 3 * exp(-0.4 * t)) ** 2 for t in TIMES)


@pytest.fixture
def serve(write):
    """Starts `tune` and returns its address."""
    started = []

    def start(*options, model=MODEL, table=TABLE, name="m.ode"):
        files = [write(name, model), *([write("d.csv", table)] if table else [])]
        command = [PROGRAM, "tune", *files, *options]
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return started[-1].stdout.readline().strip()

    yield start
    for process in started:
        process.terminate()
        process.communicate()


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or pytest.skip("chromium is not installed")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    tab = browser.new_page()
    faults = []
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("console", lambda message: faults.append(message.text))
    tab.on("request", lambda r: "//127.0.0.1:" in r.url or faults.append(r.url))
    yield tab
    tab.close()
    assert faults == []


def number(page, name):
    return page.get_by_label(f"Value of {name}", exact=True)


def type_in(page, name, value):
    number(page, name).fill(str(value))
    number(page, name).press("Enter")


def wait_for_rss(page, value):
    page.locator("#rss").get_by_text(f"{value:.5g}", exact=True).wait_for()


def test_move_a_slider_fit_and_save(serve, page, tmp_path):
    page.goto(serve())
    wait_for_rss(page, rss(1, 2))
    curve = page.locator("#plot path[stroke='#0072b2']").first
    before = curve.get_attribute("d")

    box = page.get_by_role("slider", name="k", exact=True).bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 5, box["y"] + box["height"] / 2, steps=5)
    page.mouse.up()
    k = float(number(page, "k").input_value())
    assert k < 0.5
    wait_for_rss(page, rss(k, 2))
    assert curve.get_attribute("d") != before

    page.get_by_role("button", name="Fit").click()
    page.locator("#estimates").wait_for()
    rows = [row.split("\t") for row in page.locator("#estimates tbody tr").all_inner_texts()]
    fitted = {row[0]: float(row[1]) for row in rows}
    assert fitted == pytest.approx({"k": 0.4, "half": 1.5}, rel=1e-5)
    assert float(number(page, "k").input_value()) == pytest.approx(0.4, rel=1e-5)

    with page.expect_download() as download:
        page.get_by_role("button", name="Save").click()
    file = Path(download.value.path())
    assert json.loads(file.read_text())["converged"]
    run = odesmith("simulate", tmp_path / "m.ode", "--params", file, "--at", 5)
    assert run.column("y") == pytest.approx([3 * exp(-2)], rel=1e-5)


# Each gives y = 2 exp(-k t) in another notation.
NOTATIONS = {
    "array": "y = u[1] + u[2]\nu[i]' = -k * u[i] for i in 1..2\nu[i](0) = 1 for i in 1..2",
    "reaction": "y -> at k\ny(0) = 2",
    "delay": "y' = -k * exp(-k) * y(t - 1)\ny(t < 0) = 2 * exp(-k * t)",
    "start at rest": "y' = 2 * k * fed - k * y\ny'(0) = 0\nfed = t <= 0",
}


@pytest.mark.parametrize("name", NOTATIONS)
def test_each_notatifedfollows_its_slider(serve, page, name):
    page.goto(serve(model=f"time from 0 to 10\nk = 0.8\n{NOTATIONS[name]}"))
    wait_for_rss(page, rss(0.8, 2))
    type_in(page, "k", 0.25)
    wait_for_rss(page, rss(0.25, 2))


def test_edits_show_and_sliders_keep_their_place(serve, page, write, tmp_path):
    page.goto(serve("--set", "half=2", "-o", tmp_path / "saved.json"))
    wait_for_rss(page, rss(1, 4))
    assert number(page, "y(0)").input_value() == "4"
    type_in(page, "k", 0.25)
    wait_for_rss(page, rss(0.25, 4))

    write("m.ode", MODEL.replace("-k * y", "-kk * y  # <b>bold</b>"))
    message = page.get_by_role("alert").filter(has_text="'kk' is not defined").inner_text()
    assert "m.ode:2:" in message and "<b>bold</b>" in message

    write("m.ode", MODEL.replace("-k * y", "-k * y * twice") + "twice = 2\n")
    wait_for_rss(page, rss(0.5, 4))
    assert page.get_by_role("alert").is_hidden() and number(page, "twice").input_value() == "2"

    write("m.ode", MODEL.replace("k = 1", "k = 0.125"))  # A new value in the file wins.
    wait_for_rss(page, rss(0.125, 4))
    page.get_by_role("button", name="Save").click()
    page.get_by_text("Saved as").wait_for()
    saved = json.loads((tmp_path / "saved.json").read_text())["parameters"]
    assert {name: one["value"] for name, one in saved.items()} == {"k": 0.125, "half": 2}


def ask(address, path="/curves", body="{}", method="POST", headers=None):
    connection = http.client.HTTPConnection(urlsplit(address).netloc, timeout=60)
    connection.request(method, path, body, {"Content-Type": "application/json", **(headers or {})})
    reply = connection.getresponse()
    return reply.status, reply.read().decode()


def test_other_hosts_and_origins_are_refused(serve):
    address = serve()
    assert ask(address, headers={"Origin": address.rstrip("/")})[0] == 200
    for headers in [
        {"Host": "example.org"},
        {"Host": "localhost.example.org"},
        {"Origin": "http://example.org"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Content-Type": "text/plain"},
        {"Sec-Fetch-Site": "cross-site"},
    ]:
        assert ask(address, headers=headers)[0] == 403, headers
    assert ask(address, "/", None, "GET", {"Host": "example.org"})[0] == 403
    assert ask(address, "/../m.ode", None, "GET")[0] == 404


def test_it_listens_fedloopback_only_and_keeps_its_port(serve, tmp_path):
    port = urlsplit(serve()).port
    assert "cannot serve" in odesmith("tune", tmp_path / "m.ode", "--port", port, status=2).stderr
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    listening = [s[1] for s in sockets if s[1].endswith(f":{port:04X}") and s[3] == "0A"]
    assert listening == [f"0100007F:{port:04X}"]


def test_bad_calls_and_failed_solves_leave_it_running(serve):
    address = serve(model="y' = a * y^2\ny(0) = 1\na = -1\ntime from 0 to 2", table=None)
    for body in ["", "[]", '{"set": {"a": "x"}}', '{"set": {"a": 1e999}}']:
        assert ask(address, body=body)[0] == 400
    assert "'b'" in json.loads(ask(address, body='{"set": {"b": 1}}')[1])["error"]
    view = json.loads(ask(address, body='{"set": {"a": 1}}')[1])
    assert "without bound" in view["warnings"][-1] and "<svg" in view["svg"]


def test_a_boundary_value_has_a_slider(serve):
    address = serve(model="y'' = 0\ny(0) = 0\ny(2) = 1", table="t,y\n1,5\n")
    sliders = json.loads(ask(address, "/model")[1])["sliders"]
    assert [slider["name"] for slider in sliders] == ["y(0)", "y(end)"]
    view = json.loads(ask(address, body='{"set": {"y(end)": 6}}')[1])
    assert view["rss"] == pytest.approx((5 - 3) ** 2)


def test_an_arrays_size_has_no_slider(serve):
    text = "model M parameter Integer n = 2; parameter Real k = 1; Real x[n]; "
    text += "equation der(x) = fill(k, n); end M;"
    address = serve("--to", "1", model=text, table=None, name="m.mo")
    names = [slider["name"] for slider in json.loads(ask(address, "/model")[1])["sliders"]]
    assert "k" in names and "n" not in names


@pytest.mark.parametrize(
    "options", [["--set", "kk=1"], ["--estimate", "kk"], ["--port", 70000], ["--method", "x"]]
)
def test_bad_options(write, options):
    assert "error" in odesmith("tune", write("m.ode", MODEL), *options, status=2).stderr
