"""Compile options, layouts, modes and mixed machines, with AMD's real plugin and its kernels in the simulator."""

import re

import ml_dtypes
import numpy as np
import pytest
from support import MLP, write
from support.mocks import MOCK_XLA_FLAGS
from support.programs import BOUNDED_RESULT, LAYOUTS, MATRIX, TUPLE_PARAMETER, portable, square_and_transpose

# In the flags of a code object's ELF header.
XNACK = {0x200: "xnack-", 0x300: "xnack+"}
SRAMECC = {0x800: "sramecc-", 0xC00: "sramecc+"}


@pytest.fixture(autouse=True)
def files(tmp_path):
    write(tmp_path, {"program": square_and_transpose()})
    np.save(tmp_path / "x.npy", MATRIX)


def run_rightly(amd, *words, **variables):
    """Runs a square_and_transpose(), and returns its notes."""
    done = amd("run", *words, "--input", "x.npy", "-o", "out", **variables)
    np.testing.assert_array_equal(np.load(amd.directory / "out/0.npy"), (MATRIX * MATRIX).T)
    return done.stderr


def labels(path):
    header = path.read_bytes().partition(b"\n\n")[0].decode()
    return re.findall(r"^mode=(.*)", header, re.M)


def mode_of_kernels(directory):
    flags = int.from_bytes(next(directory.glob("*.hsaco")).read_bytes()[48:52], "little")
    return f"{SRAMECC[flags & 0xC00]}:{XNACK[flags & 0x300]}"


def test_hip_graphs_are_used_only_if_asked(simulated):
    amd = simulated("gfx942")
    amd.env["HIPMOCK_BROKEN_GRAPHS"] = "1"
    amd("run", *MLP)
    assert "HIP graph" in amd.error("run", *MLP, "--option=xla_gpu_enable_command_buffer=FUSION")
    asked = f"{MOCK_XLA_FLAGS} --xla_gpu_enable_command_buffer=FUSION"
    assert "HIP graph" in amd.error("run", *MLP, XLA_FLAGS=asked)


@pytest.mark.parametrize("form", [str, portable])
@pytest.mark.parametrize("layouts", LAYOUTS)
def test_a_layout_changes_no_value(simulated, tmp_path, form, layouts):
    write(tmp_path, {"program": form(square_and_transpose(*layouts))})
    run_rightly(simulated("gfx942"), "program")


def test_a_layout_changes_no_value_in_a_compiled_file(simulated, tmp_path):
    amd = simulated("gfx1100")
    write(tmp_path, {"program": square_and_transpose("{0,1}", "auto")})
    amd("compile", "program", "-o", "compiled", "--target=gfx1100")
    run_rightly(amd, "compiled")


def test_a_result_can_be_in_the_hosts_memory(simulated, tmp_path):
    write(tmp_path, {"program": square_and_transpose("device", "pinned_host", attribute="mhlo.memory_kind")})
    run_rightly(simulated("gfx942"), "program")


def test_a_parameter_in_the_hosts_memory_is_refused(simulated, tmp_path):
    write(tmp_path, {"program": square_and_transpose("pinned_host", "pinned_host", attribute="mhlo.memory_kind")})
    assert "memory space" in simulated("gfx942").error("run", "program", "--input=x.npy")


@pytest.mark.parametrize(("program", "expected"), [(BOUNDED_RESULT, "dynamic shape"), (TUPLE_PARAMETER, "is a tuple")])
def test_bytecode_that_takes_or_gives_no_array_is_refused(simulated, tmp_path, program, expected):
    write(tmp_path, {"program": portable(program)})
    assert expected in simulated("gfx942").error("compile", "program", "-o", "compiled", "--target=gfx942")


@pytest.mark.parametrize(("kind", "dtype", "rows"), [("f32", np.float32, 0), ("i4", ml_dtypes.int4, 3)])
def test_empty_and_narrow_arrays_are_transposed(simulated, tmp_path, kind, dtype, rows):
    before, after = f"tensor<{rows}x5x{kind}>", f"tensor<5x{rows}x{kind}>"
    program = f"""func.func @main(%x: {before}) -> {after} {{
  %0 = stablehlo.transpose %x, dims = [1, 0] : ({before}) -> {after}
  return %0 : {after}
}}"""
    values = np.arange(rows * 5).reshape(rows, 5) - 7
    write(tmp_path, {"program": program})
    np.save(tmp_path / "x.npy", values.astype(dtype))
    simulated("gfx942")("run", "program", "--input", "x.npy", "-o", "out")
    np.testing.assert_array_equal(np.load(tmp_path / "out/0.npy").view(dtype).astype(int), values.T, strict=True)


def test_each_mode_gets_its_own_code(simulated, tmp_path):
    amd = simulated("gfx942")
    modes = ["gfx942:sramecc+:xnack+", "gfx942:sramecc+:xnack-", "gfx90a:sramecc-:xnack+"]
    targets = "--target=GFX942:XNACK+, gfx942, gfx90a:xnack+:sramecc-"
    summary = amd.json("compile", "program", "-o", "compiled", targets, "--dump-kernels=kernels")
    assert [entry["mode"] for entry in summary["targets"]] == modes
    assert labels(tmp_path / "compiled") == modes
    assert mode_of_kernels(tmp_path / "kernels" / modes[0]) == "sramecc+:xnack+"
    assert mode_of_kernels(tmp_path / "kernels" / modes[1]) == "sramecc+:xnack-"
    assert mode_of_kernels(tmp_path / "kernels/gfx90a") == "sramecc-:xnack+"
    for mode in modes[:2]:
        assert "compiled again" not in run_rightly(amd, "compiled", HIPMOCK_GPUS=mode)


@pytest.mark.parametrize(
    ("target", "status", "expected"),
    [
        ("gfx1100:xnack+", 1, "has no xnack mode"),
        ("gfx942:xnak+", 2, "is not a mode"),
        ("gfx942:xnack+:xnack-", 2, "twice"),
    ],
)
def test_an_impossible_mode_is_refused(rocstrap, target, status, expected):
    assert expected in rocstrap.error("compile", "program", "-o", "out", "--target", target, status=status)


def test_only_the_field_of_a_description_decides_the_label(simulated, tmp_path):
    amd = simulated("gfx942")
    amd("devices", "--save-target=gpu.txt", HIPMOCK_GPUS="gfx942:sramecc+:xnack+")
    saved = (tmp_path / "gpu.txt").read_text()
    write(tmp_path, {"gpu.txt": '# was gcn_arch_name: "gfx90a"\r\n' + saved.replace('"', "'")})
    amd("compile", "program", "-o", "compiled", "--target-config=gpu.txt")
    assert labels(tmp_path / "compiled") == ["gfx942:sramecc+:xnack+"]


def test_the_second_gpu_of_a_mixed_pair_runs(simulated, tmp_path):
    amd = simulated("gfx942", "gfx1100")
    run_rightly(amd, "program", "--device=1", HIPMOCK_LOG="hip.log")
    assert set(re.findall(r"launch (gfx\w+)", (tmp_path / "hip.log").read_text())) == {"gfx1100"}


def test_a_file_for_the_second_gpu_of_a_mixed_pair_finds_it(simulated, tmp_path):
    amd = simulated("gfx942", "gfx1100")
    amd("compile", "program", "-o", "compiled", "--option=device=1")
    assert labels(tmp_path / "compiled") == ["gfx1100"]
    run_rightly(amd, "compiled")


def test_replicas_over_a_mixed_pair_are_refused(simulated):
    message = simulated("gfx942", "gfx1100").error("run", "program", "--input=x.npy", "--replicas=2")
    assert "device 1 is a gfx1100" in message
    assert "ROCR_VISIBLE_DEVICES" in message


def test_the_probe_tries_each_target_of_a_mixed_pair(simulated, tmp_path):
    said = simulated("gfx942", "gfx1100")("doctor", HIPMOCK_LOG="hip.log").stdout
    assert "right numbers on gfx942, gfx1100" in said
    assert said.splitlines()[-1].startswith("The probe passed, but other programs can fail here")
    assert set(re.findall(r"launch (gfx\w+)", (tmp_path / "hip.log").read_text())) == {"gfx942", "gfx1100"}
