"""Failures name their real cause, and the way forward that they give works."""

import io
import re
import subprocess

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import io_callback
from jaxlib.mlir.dialects import stablehlo
from support import BUILD, ROOT, write

X = np.float32([1, 3, 2])
VECTOR = "tensor<3xf32>"


@pytest.fixture
def run(rocstrap, cpu_plugin, tmp_path):
    def call(program, method=rocstrap.error):
        write(tmp_path, {"program": program})
        np.save(tmp_path / "x.npy", X)
        return method("run", "program", "--plugin", cpu_plugin, "--input", "x.npy")

    return call


def program_of(operation):
    return f"func.func @main(%x: {VECTOR}) -> {VECTOR} {{\n%y = {operation}\nreturn %y : {VECTOR} }}"


def as_bytecode(lowered):
    file = io.BytesIO()
    lowered.compiler_ir().operation.write_bytecode(file)
    return file.getvalue()


def printing(x):
    jax.debug.print("{}", x)
    return x


@pytest.mark.parametrize(
    "function", [lambda x: jax.pure_callback(np.sin, X, x), lambda x: io_callback(np.sin, X, x), printing]
)
def test_a_host_callback_is_named(run, function):
    lowered = jax.jit(function).lower(X)
    # JAX lowers a callback only for a platform that it has. For ROCm, the target's name is what differs.
    for program in lowered.as_text(), as_bytecode(lowered), lowered.as_text().replace("_cpu_callback", "_gpu_callback"):
        message = run(program)
        assert "host callback" in message
        assert "solver" not in message


def test_an_ordered_callback_is_named_rather_than_its_token(run):
    assert "host callback" in run(jax.jit(lambda x: io_callback(np.sin, X, x, ordered=True)).lower(X).as_text())


@pytest.mark.parametrize("version", ["", "{api_version = 4 : i32, backend_config = {}}"])
def test_another_custom_call_is_not_blamed_on_solvers(run, version):
    message = run(program_of(f"stablehlo.custom_call @my_kernel(%x) {version} : ({VECTOR}) -> {VECTOR}"))
    assert "has no handler" in message
    assert "my_kernel" in message
    assert "solver" not in message


@pytest.mark.parametrize(
    "operation",
    [
        f'"enzymexla.rotate"(%x) : ({VECTOR}) -> {VECTOR}',
        f"tosa.abs %x : ({VECTOR}) -> {VECTOR}",
        f"arith.negf %x : {VECTOR}",
        f"stablehlo.abs %x {{note = #enzyme.activity<1>}} : {VECTOR}",
        f'"stablehlo.abs"(%x) : (!torch.tensor) -> {VECTOR}',
    ],
)
def test_a_foreign_dialect_is_not_blamed_on_the_plugins_age(run, operation):
    message = run(program_of(operation))
    assert "not pure StableHLO" in message
    assert not re.search("newer|incompatib|allow-unregistered", message)


QUANTIZED = "tensor<3x!quant.uniform<i8:f32, 0.5>>"
TO_HOST = "{channel_handle = #stablehlo.channel_handle<handle = 1, type = 2>, is_host_transfer = true}"


@pytest.mark.parametrize(
    ("operation", "cause"),
    [
        (f"stablehlo.constant dense_resource<__elided__> : {VECTOR}", "without the values"),
        (f"stablehlo.constant dense_resource<weights> : {VECTOR}", "constants inline"),
        (
            f"stablehlo.abs %x : {VECTOR}\n%q = stablehlo.uniform_quantize %x : ({VECTOR}) -> {QUANTIZED}\n"
            f"stablehlo.custom_call @keep(%q) {{has_side_effect = true}} : ({QUANTIZED}) -> ()",
            "quantized types",
        ),
        (
            f"stablehlo.abs %x : {VECTOR}\n%t = stablehlo.after_all : !stablehlo.token\n"
            f'%s = "stablehlo.send"(%x, %t) {TO_HOST} : ({VECTOR}, !stablehlo.token) -> !stablehlo.token',
            "CPU backend lacks",
        ),
    ],
    ids=["elided", "resource", "quantized", "send"],
)
def test_stablehlo_that_xla_does_not_take(run, operation, cause):
    assert cause in run(program_of(operation))


@pytest.mark.parametrize(
    ("flags", "cause"), [("xla_gpu_autotune_level=0", "two dashes"), ("--xla_gpu_autotune_level=high", "a value that")]
)
def test_a_malformed_xla_flag_is_named(rocstrap, run, flags, cause):
    rocstrap.env["XLA_FLAGS"] = flags
    assert cause in run(program_of(f"stablehlo.abs %x : {VECTOR}"))


def test_a_program_without_main_is_named_and_not_quoted(rocstrap, cpu_plugin, tmp_path):
    write(tmp_path, {"program": program_of(f"stablehlo.abs %x : {VECTOR}").replace("@main", "@forward")})
    message = rocstrap.error("run", "program", "--plugin", cpu_plugin)
    assert "no function named @main" in message
    assert "stablehlo.abs" not in message


@pytest.mark.parametrize("function", [jnp.sin, lambda x: x + jnp.arange(x.shape[0])])
def test_dynamic_shapes_in_bytecode_are_named(run, function):
    exported = jax.export.export(jax.jit(function))(jax.ShapeDtypeStruct(jax.export.symbolic_shape("n"), np.float32))
    assert "parameter 0 of @main has a dynamic shape" in run(exported.mlir_module_serialized)


def test_newer_bytecode_can_be_converted_as_told(rocstrap, run):
    composite = f'stablehlo.composite "my.negate" %x {{decomposition = @negate}} : ({VECTOR}) -> {VECTOR}'
    negate = program_of(f"stablehlo.negate %x : {VECTOR}").replace("@main", "private @negate")
    newest = stablehlo.serialize_portable_artifact_str(program_of(composite) + negate, stablehlo.get_current_version())
    # The second form of a composite is turned back into the first, so pretend that it is a later one.
    message = run(newest.replace(b"composite_v2", b"composite_v9"))
    assert "bytecode is newer than the plugin" in message
    assert "serialize_portable_artifact_str(bytecode, version)" in message
    version = re.search(r"up to version ([\d.]+\d)", message)[1]
    converted = stablehlo.serialize_portable_artifact_str(newest, version)
    assert run(converted, rocstrap.json)["outputs"][0]["values"] == [-1, -3, -2]


def test_a_newer_constant_of_booleans_runs_as_bytecode(rocstrap, run):
    mask = np.arange(129).reshape(43, 3) % 5 == 0
    lowered = jax.jit(lambda x: jnp.where(mask, x, 0)).lower(X)
    # From 0.12 on, JAX writes a byte for each.
    text = re.sub(r'dense<"0x\w+">', f'dense<"0x{mask.tobytes().hex()}">', lowered.as_text())
    assert "write_bytecode" in run(text)
    assert run(as_bytecode(lowered), rocstrap.json)["outputs"][0]["values"] == np.where(mask, X, 0).tolist()


def test_a_newer_attribute_is_named(run):
    groups = '#stablehlo.replica_group_mesh_axes<mesh = @mesh, axes = [#stablehlo.axis_ref<name = "i">]>'
    message = run(program_of(f"stablehlo.abs %x {{replica_groups = {groups}}} : {VECTOR}"))
    assert "newer than the plugin" in message
    assert "older JAX" in message


def test_truncated_bytecode_is_called_damaged(run):
    assert "damaged" in run(as_bytecode(jax.jit(jnp.sin).lower(X))[:100])


FAILING_COMPILER = """
#define GetPjrtApi fake_api
#include "mocks/fake_plugin.c"
#undef GetPjrtApi

static void *fail(void *args)
{
    fputs(getenv("LOG") ? getenv("LOG") : "", stderr);
    if (!getenv("ERROR"))
        abort();
    return getenv("ERROR");
}

const struct pjrt_api *GetPjrtApi(void)
{
    table.api.slots[PJRT_CLIENT_COMPILE] = fail;
    return fake_api();
}
"""


@pytest.fixture(scope="module")
def failing_plugin(tmp_path_factory):
    """Writes $LOG when it is to compile, then fails with $ERROR, or else aborts."""
    path = tmp_path_factory.mktemp("failing") / "plugin.so"
    includes = [f"-I{ROOT / folder}" for folder in ("src", "include", "tests")]
    words = ["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", *includes, "-o", path, "-xc", "-"]
    subprocess.run(words, input=FAILING_COMPILER, text=True, check=True)
    return path


@pytest.fixture
def fail(rocstrap, failing_plugin, tmp_path):
    def call(command, *words, **variables):
        write(tmp_path, {"program": "func.func @main() { return }"})
        operands = {"run": ["program"], "compile": ["program", "-o", "out"], "doctor": []}[command]
        done = rocstrap(command, *operands, "--plugin", failing_plugin, *words, status=1, **variables)
        return done.stdout + done.stderr

    return call


LIBRARY_LINES = [
    'rocblaslt error: Cannot read "TensileLibrary_lazy_gfx942.dat": No such file or directory',
    "rocBLAS error: Could not initialize Tensile host:\nregex_error(error_backref)",
    "MIOpen(HIP): Error [BuildHip] HIPRTC status = HIPRTC_ERROR_COMPILATION (6)",
    "MIOpen Error: convolutionocl.cpp:275: No suitable algorithm was found",
]


@pytest.mark.parametrize("error", ["HipblasLt error 3", "Out of memory", None])
@pytest.mark.parametrize("command", ["run", "compile", "doctor"])
def test_the_maths_libraries_own_lines_are_kept(fail, command, error):
    log = "\n".join(["MIOpen(HIP): Warning [SQLiteBase] routine", *LIBRARY_LINES, *LIBRARY_LINES, ""])
    message = fail(command, LOG=log, ERROR=error)
    for line in LIBRARY_LINES:
        assert line.replace("\n", " ") in message
    assert message.count(LIBRARY_LINES[-1]) == 1
    assert "routine" not in message


def test_a_librarys_line_gives_a_better_remedy_than_its_status(fail):
    log = "MIOpen Error: Internal error while accessing SQLite database: unable to open database file\n"
    assert "MIOPEN_USER_DB_PATH" in fail("run", LOG=log, ERROR="miopenStatusInternalError")


def test_of_many_library_lines_the_first_and_last_are_kept(fail):
    message = fail("run", LOG="".join(f"MIOpen Error: try {n}\n" for n in range(100)), ERROR="failed")
    assert re.findall(r"try (\d+)", message) == ["0", "1", "2", "3", "96", "97", "98", "99"]


@pytest.mark.parametrize("command", ["run", "compile", "doctor"])
def test_a_failure_in_hip_graphs_names_their_flag(fail, command):
    flag = "xla_gpu_enable_command_buffer"
    assert flag in fail(command, ERROR="Failed to create HIP graph: hipErrorNotSupported")
    assert flag in fail(command, XLA_FLAGS=f"--{flag}=FUSION")
    assert flag not in fail(command, XLA_FLAGS=f"--{flag}= --xla_gpu_autotune_level=1")
    assert flag not in fail(command)


def test_a_page_fault_with_graphs_on_has_both_remedies(fail):
    flag = "xla_gpu_enable_command_buffer"
    message = fail("run", ERROR="ROCM_ERROR_ILLEGAL_ADDRESS", XLA_FLAGS=f"--{flag}=FUSION")
    assert flag in message
    assert "dmesg" in message
    assert flag not in fail("run", ERROR="ROCM_ERROR_ILLEGAL_ADDRESS")


def test_a_compile_option_decides_whether_graphs_are_suspected(fail):
    flag = "xla_gpu_enable_command_buffer"
    assert flag in fail("run", "--option", f"{flag}=FUSION")
    assert flag not in fail("run", "--option", f"{flag}=", XLA_FLAGS=f"--{flag}=FUSION")


def test_the_command_adds_its_flags_to_the_librarys_remedies(fail):
    assert "with --verbose" in fail("run", ERROR="no idea")
    flags = "--option xla_gpu_enable_triton_gemm=false --option xla_gpu_gemm_rewrite_size_threshold=1000000000000\n"
    assert fail("run", ERROR="GEMM is not supported by cublasLt").endswith(flags)


def test_the_library_speaks_of_no_flag_outside_a_whole_command():
    words = ["strings", "--all", "--bytes=12", BUILD / "librocstrap.so"]
    texts = subprocess.run(words, text=True, capture_output=True, check=True).stdout.splitlines()
    # Sentences, rather than the compiler's options, a child's arguments or a bare command.
    sentences = [
        text
        for text in texts
        if re.search(r"[A-Za-z]+ [a-z]+ ", text) and not text.startswith(("GNU ", "--", "rocstrap ", "python3 "))
    ]
    assert any("rocstrap install" in text for text in sentences)
    assert [text for text in sentences if re.search(r"(^|\s)--?[a-z]{2}\w*\b", prose_of(text))] == []


def prose_of(text):
    """Without commands in backquotes, and the names of JAX's two packages."""
    return re.sub(r"`[^`]*`|the -(pjrt|plugin)", "", text)
