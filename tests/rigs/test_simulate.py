"""`./dev simulate`, and the driver of StableHLO's test programs."""

import json
import os
import subprocess

import pytest
from support import ROOT, stablehlo, write
from support.stablehlo_verdict import Outcome


@pytest.fixture
def simulate(tmp_path):
    def run(*words, stdin="", **variables):
        command = [ROOT / "dev", "simulate", *words]
        env = {**os.environ, **variables}
        return subprocess.run(command, input=stdin, env=env, cwd=tmp_path, text=True, capture_output=True)

    return run


def test_doctor_passes(simulate):
    done = simulate("--", "rocstrap", "doctor")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "right numbers on gfx942" in done.stdout
    assert done.stdout.splitlines()[-1] == "XLA works here."


def test_the_machine_has_the_gpus_that_were_asked_for(simulate):
    done = simulate("--gpus", "gfx1100, GFX942", "--", "rocstrap", "devices", "--json")
    assert [device["kind"] for device in json.loads(done.stdout)["devices"]] == ["Mock gfx1100", "Mock gfx942"]


def test_the_command_keeps_what_its_caller_has(simulate, tmp_path):
    script = 'pwd; cat /dev/stdin; echo "$1 $MINE"; echo "$XLA_FLAGS"; exit 7'
    done = simulate("--", "sh", "-c", script, "sh", "it's $HOME", stdin="typed\n", MINE="mine", XLA_FLAGS="--theirs")
    assert done.stdout.splitlines() == [
        str(tmp_path),
        "typed",
        "it's $HOME mine",
        "--xla_gpu_autotune_level=0 --theirs",
    ]
    assert done.returncode == 7


def test_dev_stays_usable(simulate):
    script = """import multiprocessing, os, pty
multiprocessing.Lock()
os.ttyname(pty.openpty()[1])
for name in "full", "random", "fd/0":
    open(f"/dev/{name}").close()"""
    done = simulate("--", "python3", "-c", script)
    assert done.returncode == 0, done.stderr


def test_the_built_in_channels_lead_nowhere(simulate, tmp_path):
    write(tmp_path, {"settings/other/file": "kept\n"})
    script = 'cat "$XDG_CONFIG_HOME/other/file" "$XDG_CONFIG_HOME/rocstrap.conf"'
    lines = simulate("--", "sh", "-c", script, XDG_CONFIG_HOME=str(tmp_path / "settings")).stdout.splitlines()
    assert lines[0] == "kept"
    assert "channel.stable=http://127.0.0.1:9/" in lines


@pytest.mark.parametrize(("words", "expected"), [(["--gpus=gfx90a", "--", "true"], "gfx1100, not"), ([], "a command")])
def test_wrong_usage(simulate, words, expected):
    done = simulate(*words)
    assert done.returncode == 2
    assert expected in done.stderr


SELF_CHECKING = """module {
  func.func public @main() -> tensor<2xf32> {
    %0 = call @inputs() : () -> tensor<2xf32>
    %1 = call @expected() : () -> tensor<2xf32>
    %2 = stablehlo.OPERATION %0 : tensor<2xf32>
    stablehlo.custom_call @check.expect_eq(%2, %1) {has_side_effect = true} : (tensor<2xf32>, tensor<2xf32>) -> ()
    return %2 : tensor<2xf32>
  }
  func.func private @inputs() -> tensor<2xf32> {
    %cst = stablehlo.constant dense<[1.5, 0x7F800000]> : tensor<2xf32>
    return %cst : tensor<2xf32>
  }
  func.func private @expected() -> tensor<2xf32> {
    %cst = stablehlo.constant dense<[EXPECTED, 0xFF800000]> : tensor<2xf32>
    return %cst : tensor<2xf32>
  }
}
"""


def self_checking(directory, name, operation, expected):
    path = directory / f"{name}.mlir"
    path.write_text(SELF_CHECKING.replace("OPERATION", operation).replace("EXPECTED", expected))
    return path


def test_the_driver_tells_outcomes_apart(tmp_path):
    paths = [
        self_checking(tmp_path, "right", "negate", "-1.5"),
        self_checking(tmp_path, "close", "negate", "-1.500001"),
        self_checking(tmp_path, "wrong", "negate", "-1.501"),
        self_checking(tmp_path, "refused", "no_such_operation", "-1.5"),
    ]
    outcomes = [verdict.outcome.value for _, verdict in stablehlo.verdicts("gfx942", paths)]
    assert outcomes == ["right", "close", "wrong", "refused"]


def test_the_driver_goes_on_after_an_abort(tmp_path):
    paths = [self_checking(tmp_path, name, "negate", "-1.5") for name in ("first", "second")]
    outcomes = [verdict.outcome for _, verdict in stablehlo.verdicts("gfx90a", paths)]
    assert outcomes == [Outcome.STOPPED, Outcome.STOPPED]
