"""A full disk, a closed pipe or Ctrl-C leaves the old file or the whole new one, and no trace."""

import json
import os
import resource
import signal
import subprocess
import time

import pytest
from harness import EXAMPLES, PROGRAM, odesmith

SIMULATE = ["simulate", EXAMPLES / "thermometer.ode"]
FIT = ["fit", EXAMPLES / "theophylline.ode", EXAMPLES / "theophylline.csv", "--estimate", "ke"]


def start(*arguments, **options):
    options.setdefault("stdout", subprocess.PIPE)
    options.setdefault("preexec_fn", lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    command = [PROGRAM, *map(str, arguments)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)


@pytest.mark.parametrize(
    ("command", "option", "name"),
    [
        (SIMULATE, "-o", "out.csv"),
        (SIMULATE, "--plot", "out.svg"),
        (SIMULATE, "--stats", "out.json"),
        (FIT, "-o", "out.json"),
        (FIT, "--report", "out.html"),
    ],
)
def test_a_disk_that_fills_keeps_the_old_file(write, tmp_path, command, option, name):
    def leave_room_for_100_bytes():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    old = write(name, "old")
    # The thread sanitizer would write a file of its own there, and die of the limit.
    environment = os.environ | {"TMPDIR": str(tmp_path / "absent")}
    process = start(*command, option, old, preexec_fn=leave_room_for_100_bytes, env=environment)
    _, stderr = process.communicate()
    assert (process.returncode, stderr) == (3, f"error: cannot write '{old}': File too large\n")
    assert (os.listdir(tmp_path), old.read_text()) == ([name], "old")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_behind_stdout_is_an_error():
    with open("/dev/full", "w") as full:
        process = start(*SIMULATE, stdout=full)
        _, stderr = process.communicate()
    assert process.returncode == 3
    assert stderr == "error: cannot write the output: No space left on device\n"


def test_a_closed_pipe_ends_the_run_quietly():
    with start(*SIMULATE, "--points", 50_000) as process:
        assert process.stdout.readline() == "t,T\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", -signal.SIGPIPE)


def test_a_pipe_that_does_not_block_gets_every_row():
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    process = start(*SIMULATE, "--points", 50_000, stdout=writing)
    os.close(writing)
    with open(reading) as pipe:
        assert sum(1 for _ in pipe) == 50_001
    assert (process.communicate()[1], process.returncode) == ("", 0)


def test_ctrl_c_during_the_solve_keeps_the_old_file(write, tmp_path):
    old = write("out.csv", "old")
    process = start(*SIMULATE, "--repeat", "1e12", "-o", old)
    time.sleep(0.2)
    process.send_signal(signal.SIGINT)
    assert (process.communicate(), process.returncode) == (("", ""), -signal.SIGINT)
    assert (os.listdir(tmp_path), old.read_text()) == (["out.csv"], "old")


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_during_the_write_leaves_the_whole_file_or_none(tmp_path, interruption):
    process = start(*SIMULATE, "--points", 300_000, "-o", tmp_path / "out.csv")
    while not os.listdir(tmp_path) and process.poll() is None:
        pass
    process.send_signal(interruption)
    assert process.communicate() == ("", "")
    left = {path.name: path.read_text().count("\n") for path in tmp_path.iterdir()}
    assert left in ({}, {"out.csv": 300_001})


def test_a_replaced_file_keeps_its_link_and_its_permissions(write, tmp_path):
    target = write("target.csv", "old")
    target.chmod(0o640)
    (tmp_path / "link.csv").symlink_to(target)
    odesmith(*SIMULATE, "-o", tmp_path / "link.csv")
    assert target.read_text() == odesmith(*SIMULATE).stdout
    assert target.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("m.ode", "would overwrite another file"),
        (".", "it is a folder"),
        ("nowhere/out.csv", "its folder does not exist"),
        ("out.xlsx", "this output is CSV"),
        ("out.XML", "this output is CSV"),
    ],
)
def test_an_output_that_cannot_be_is_refused(write, tmp_path, name, message):
    model = write("m.ode", "y = t\ntime from 0 to 1\n")
    assert message in odesmith("simulate", model, "-o", tmp_path / name, status=2).stderr
    assert os.listdir(tmp_path) == ["m.ode"]


@pytest.mark.parametrize("command", [["simulate"], ["fit", "d.csv", "--estimate", "k"]])
def test_a_fit_file_that_is_read_is_not_replaced(write, tmp_path, command):
    write("m.ode", "y = k * t\nk = 1\ntime from 0 to 1\n")
    write("d.csv", "t,y\n1,2\n2,4.1\n")
    text = '{"format": 1, "parameters": {"k": {"value": 2}}}'
    file = write("fit.json", text)
    options = ["--params", "fit.json", "-o", "./fit.json"]
    run = odesmith(command[0], "m.ode", *command[1:], *options, cwd=tmp_path, status=2)
    assert "would overwrite" in run.stderr and file.read_text() == text


@pytest.mark.parametrize(
    "command",
    [
        ["simulate"],
        ["diagnose"],
        ["sweep", "--vary", "k=1,2"],
        ["fit", "d.csv", "--estimate", "k"],
    ],
)
def test_a_failure_leaves_an_older_result(write, tmp_path, command):
    write("m.ode", "y' = k * log(y - 2)\ny(0) = 1\nk = 1\ntime from 0 to 1\n")
    write("d.csv", "t,y\n1,2\n2,4.1\n")
    file = write("out.json", "good")
    run = odesmith(command[0], "m.ode", *command[1:], "-o", file, cwd=tmp_path, status=3)
    assert "left as it was" in run.stderr and file.read_text() == "good"
    assert len(os.listdir(tmp_path)) == 3


def test_a_name_in_json_gets_json(write, tmp_path):
    odesmith("simulate", write("m.ode", "y = t\n"), "--at", 2, "-o", tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_text())["columns"]["y"] == [2]
