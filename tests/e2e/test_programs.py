"""How programs are compiled, and what their parameters and results may be, on the real CPU plugin."""

import io
import itertools
import os
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
from jax._src.interpreters.mlir import make_ir_context
from jaxlib.mlir import ir
from support import BUILD, ROOT, write
from support.programs import (
    BOUNDED,
    BOUNDED_RESULT,
    LAYOUTS,
    MATRIX,
    TUPLE_PARAMETER,
    VECTOR,
    portable,
    square_and_transpose,
)

MAXIMUM = """func.func @main(%a: tensor<2xf32>) -> tensor<2xf32> {
  %b = stablehlo.reverse %a, dims = [0] : tensor<2xf32>
  %0 = stablehlo.maximum %a, %b : tensor<2xf32>
  return %0 : tensor<2xf32>
}"""
WITH_NAN = np.array([np.nan, 2], np.float32)


def plain_bytecode(text):
    stream = io.BytesIO()
    ir.Module.parse(text, make_ir_context()).operation.write_bytecode(stream)
    return stream.getvalue()


def generic_text(text):
    return ir.Module.parse(text, make_ir_context()).operation.get_asm(print_generic_op_form=True)


FORMS = [str, generic_text, plain_bytecode, portable]


def module(attribute):
    return f"""module attributes {{{attribute} : i32}} {{
  func.func @main() -> tensor<ui32> {{
    %0 = stablehlo.replica_id : tensor<ui32>
    return %0 : tensor<ui32>
  }}
}}"""


def identity(kind):
    return f"func.func @main(%x: {kind}) -> {kind} {{ return %x : {kind} }}"


@pytest.fixture
def words(cpu_plugin, tmp_path):
    """Saves a program and its inputs, and gives the command that runs them."""

    def save(program, *arrays):
        write(tmp_path, {"program": program})
        for index, array in enumerate(arrays):
            np.save(tmp_path / f"in{index}.npy", array)
        return ["run", "program", "--plugin", cpu_plugin, *(f"--input=in{n}.npy" for n in range(len(arrays)))]

    return save


@pytest.fixture
def run(rocstrap, words, tmp_path):
    def call(program, *arrays, flags=(), **variables):
        outputs = rocstrap.json(*words(program, *arrays), *flags, "-o", "out", **variables)["outputs"]
        return [np.load(tmp_path / output["path"]) for output in outputs]

    return call


@pytest.fixture
def in_library(rocstrap, cpu_plugin):
    """Runs a script that has a `client` of the Python binding."""

    def call(script):
        env = {**rocstrap.env, "PYTHONPATH": os.pathsep.join([f"{ROOT}/bindings/python", f"{ROOT}/tests"])}
        # An instrumented library cannot be loaded into a plain Python.
        env["ROCSTRAP_LIBRARY"] = str((ROOT / "build" if "sanitize" in BUILD.name else BUILD) / "librocstrap.so")
        prelude = "import sys, pytest, rocstrap\nfrom support.programs import *\n"
        prelude += "client = rocstrap.Client(plugin=sys.argv[1])\n"
        subprocess.run([sys.executable, "-c", prelude + script, cpu_plugin], env=env, check=True)

    return call


def test_a_maximum_keeps_nan(run):
    (result,) = run(MAXIMUM, WITH_NAN)
    assert np.isnan(result).all()


@pytest.mark.parametrize(
    "asked",
    [
        {"flags": ["--option=xla_cpu_enable_fast_min_max=true"]},
        {"flags": ["--option=--xla_cpu_enable_fast_min_max=true"]},
        {"XLA_FLAGS": " --xla_cpu_enable_fast_math=false --xla_cpu_enable_fast_min_max"},
        {"XLA_FLAGS": "flags.txt"},
    ],
)
def test_the_users_flags_win_over_our_defaults(run, tmp_path, asked):
    write(tmp_path, {"flags.txt": "--xla_cpu_enable_fast_min_max=true\n"})
    (result,) = run(MAXIMUM, WITH_NAN, **asked)
    assert 2 in result


@pytest.mark.parametrize("form", FORMS)
def test_a_gather_of_constants_is_folded_rightly(run, form):
    x = np.arange(24.0).reshape(2, 3, 4)
    program = f"""func.func @main() -> tensor<2x3x2xf32> {{
  %x = stablehlo.constant dense<{x.tolist()}> : tensor<2x3x4xf32>
  %i = stablehlo.constant dense<[[1], [3]]> : tensor<2x1xi32>
  %picked = "stablehlo.gather"(%x, %i) <{{
    dimension_numbers = #stablehlo.gather<
      offset_dims = [0, 1], collapsed_slice_dims = [2], start_index_map = [2], index_vector_dim = 1>,
    slice_sizes = array<i64: 2, 3, 1>
  }}> : (tensor<2x3x4xf32>, tensor<2x1xi32>) -> tensor<2x3x2xf32>
  %row = stablehlo.constant dense<[true, false]> : tensor<2xi1>
  %mask = stablehlo.broadcast_in_dim %row, dims = [2] : (tensor<2xi1>) -> tensor<2x3x2xi1>
  %other = stablehlo.constant dense<-1.0> : tensor<2x3x2xf32>
  %0 = stablehlo.select %mask, %picked, %other : tensor<2x3x2xi1>, tensor<2x3x2xf32>
  return %0 : tensor<2x3x2xf32>
}}"""
    np.testing.assert_array_equal(run(form(program))[0], np.where([True, False], x[:, :, [1, 3]], -1))


def test_the_largest_of_a_convolution_of_constants_are_found(run):
    """Folding also mixes up layouts where there is no gather."""
    program = """func.func @main() -> tensor<1x2x2xf32> {
  %x = stablehlo.constant dense<[[[1.0, 2.0, 3.0], [10.0, 20.0, 30.0]]]> : tensor<1x2x3xf32>
  %kernel = stablehlo.constant dense<[[[1.0, 1.0], [0.0, 0.0]], [[0.0, 0.0], [1.0, 1.0]]]> : tensor<2x2x2xf32>
  %sums = stablehlo.convolution(%x, %kernel) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0], window = {pad = [[1, 0]]}
    {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
    : (tensor<1x2x3xf32>, tensor<2x2x2xf32>) -> tensor<1x2x3xf32>
  %bias = stablehlo.constant dense<1.0> : tensor<1x2x3xf32>
  %biased = stablehlo.add %sums, %bias : tensor<1x2x3xf32>
  %largest, %where = chlo.top_k(%biased, k = 2) : tensor<1x2x3xf32> -> (tensor<1x2x2xf32>, tensor<1x2x2xi32>)
  return %largest : tensor<1x2x2xf32>
}"""
    assert run(program)[0].tolist() == [[[6, 4], [51, 31]]]


def test_a_program_with_a_gather_rounds_a_tiny_negative_number_to_zero(run):
    """XLA's older emitters, which also keep a folded gather in order, give NaN here."""
    program = """func.func @main(%x: tensor<2xf32>, %i: tensor<2xi32>) -> tensor<2xf8E4M3FNUZ> {
  %picked = "stablehlo.gather"(%x, %i) <{
    dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>,
    slice_sizes = array<i64: 1>
  }> : (tensor<2xf32>, tensor<2xi32>) -> tensor<2xf32>
  %0 = stablehlo.convert %picked : (tensor<2xf32>) -> tensor<2xf8E4M3FNUZ>
  return %0 : tensor<2xf8E4M3FNUZ>
}"""
    (result,) = run(program, np.float32([2, -1e-4]), np.int32([1, 0]))
    assert result.view(ml_dtypes.float8_e4m3fnuz).tolist() == [0, 2]


def test_a_negative_constant_has_no_leading_zeros(run):
    program = """func.func @main() -> tensor<2xi32> {
  %x = stablehlo.constant dense<[-1, 5]> : tensor<2xi32>
  %0 = stablehlo.count_leading_zeros %x : tensor<2xi32>
  return %0 : tensor<2xi32>
}"""
    assert run(program)[0].tolist() == [0, 29]


def doubling(start, stop, step):
    """Doubles its input once for each number in that range."""
    return f"""func.func @main(%x: tensor<f32>) -> tensor<f32> {{
  %start = stablehlo.constant dense<{start}> : tensor<i32>
  %0:2 = stablehlo.while(%i = %start, %y = %x) : tensor<i32>, tensor<f32>
  cond {{
    %stop = stablehlo.constant dense<{stop}> : tensor<i32>
    %more = stablehlo.compare LT, %i, %stop : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  }} do {{
    %step = stablehlo.constant dense<{step}> : tensor<i32>
    %next = stablehlo.add %i, %step : tensor<i32>
    %twice = stablehlo.add %y, %y : tensor<f32>
    stablehlo.return %next, %twice : tensor<i32>, tensor<f32>
  }}
  return %0#1 : tensor<f32>
}}"""


@pytest.mark.parametrize("form", [str, portable])
@pytest.mark.parametrize("bounds", [(0, 1, 2), (5, 4, 2)])
def test_a_loop_shorter_than_its_step_runs_as_often_as_it_says(run, form, bounds):
    assert run(form(doubling(*bounds)), np.float32(1)) == [2 ** len(range(*bounds))]


@pytest.mark.parametrize(
    "asked", [{"flags": ["--option=xla_disable_hlo_passes=algsimp"]}, {"XLA_FLAGS": "--xla_disable_hlo_passes=algsimp"}]
)
def test_the_users_passes_are_skipped_beside_ours(run, asked):
    """With algsimp, the second slice's start is not clamped, and it gives 6. This is the manual's remedy."""
    program = doubling(0, 1, 2).replace("@main", "private @loop")
    program += """
func.func @main(%x: tensor<8xf32>, %i: tensor<i32>, %j: tensor<i32>) -> tensor<f32> {
  %part = stablehlo.dynamic_slice %x, %i, sizes = [4] : (tensor<8xf32>, tensor<i32>) -> tensor<4xf32>
  %one = stablehlo.dynamic_slice %part, %j, sizes = [1] : (tensor<4xf32>, tensor<i32>) -> tensor<1xf32>
  %scalar = stablehlo.reshape %one : (tensor<1xf32>) -> tensor<f32>
  %0 = call @loop(%scalar) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}"""
    assert run(program, np.arange(8, dtype=np.float32), np.int32(1), np.int32(5), **asked) == [2 * 4]


@pytest.mark.parametrize("form", [str, portable])
def test_a_scatter_beside_a_dynamic_slice_compiles(run, form):
    """XLA crashes on this scatter without algsimp, so that pass cannot be skipped for the sake of the slice."""
    program = """func.func @main(%x: tensor<2xf32>, %i: tensor<i32>, %at: tensor<1xi32>, %y: tensor<f32>)
    -> tensor<1xf32> {
  %part = stablehlo.dynamic_slice %x, %i, sizes = [1] : (tensor<2xf32>, tensor<i32>) -> tensor<1xf32>
  %0 = "stablehlo.scatter"(%part, %at, %y) <{scatter_dimension_numbers = #stablehlo.scatter<
    inserted_window_dims = [0], scatter_dims_to_operand_dims = [0]>}> ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) : (tensor<1xf32>, tensor<1xi32>, tensor<f32>) -> tensor<1xf32>
  return %0 : tensor<1xf32>
}"""
    assert run(form(program), np.float32([1, 2]), np.int32(1), np.int32([0]), np.float32(5)) == [7]


def test_effort_levels_are_options_as_in_jax(rocstrap, words):
    command = words(MAXIMUM, WITH_NAN)
    rocstrap(*command, "--option=optimization_level=o1", "--option=memory_fitting_level=O3")
    assert "Choose O0" in rocstrap.error(*command, "--option=optimization_level=9")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("layouts", LAYOUTS)
def test_a_layout_changes_no_value(run, form, layouts):
    (result,) = run(form(square_and_transpose(*layouts)), MATRIX)
    np.testing.assert_array_equal(result, (MATRIX * MATRIX).T)


def test_a_result_with_a_layout_can_be_passed_on(in_library):
    in_library("""
first = client.compile(square_and_transpose("{0,1}", "{0,1}", attribute='"mhlo.layout_mode"'))
second = client.compile("func.func @main(%x: tensor<4x2xf32>) -> tensor<4x2xf32> { return %x : tensor<4x2xf32> }")
(result,) = second(*client.load(first.serialize()).execute(MATRIX))
np.testing.assert_array_equal(result, (MATRIX * MATRIX).T)
""")


@pytest.mark.parametrize(("layouts", "role"), [(LAYOUTS[0], "parameter"), (LAYOUTS[1], "result")])
def test_code_that_has_a_layout_is_refused(rocstrap, words, layouts, role):
    """The escape gets the attribute through to XLA, as it got into the files of the first release."""
    program = square_and_transpose(*layouts, attribute=r'"mhlo.layout\5Fmode"')
    assert f"{role} 0 of @main was compiled with a layout" in rocstrap.error(*words(program, MATRIX))


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        (identity("tensor<2x?xf32>"), "parameter 0 of @main has a dynamic shape"),
        (identity("tensor<*xf32>"), "parameter 0 of @main has a dynamic shape"),
        (identity(BOUNDED), "parameter 0 of @main has a dynamic shape"),
        (BOUNDED_RESULT, "result 0 of @main has a dynamic shape"),
        (portable(BOUNDED_RESULT), "result 0 of @main has a dynamic shape"),
        (TUPLE_PARAMETER, "parameter 0 of @main is a tuple"),
        (portable(TUPLE_PARAMETER), "parameter 0 of @main is a tuple"),
        (f"func.func @main() -> ({VECTOR}, tuple<{VECTOR}>)", "result 1 of @main is a tuple"),
        (identity("tensor<2xf6E2M3FN>"), "parameter 0 of @main has an element type"),
    ],
    ids=range(9),
)
def test_what_is_not_an_array_is_refused_by_name(rocstrap, words, program, expected):
    assert expected in rocstrap.error(*words(program))


def test_a_token_takes_no_input(rocstrap, words):
    assert "is a token" in rocstrap.error(*words(identity("!stablehlo.token"), np.zeros(0, bool)))


@pytest.mark.parametrize(
    "feed",
    [
        f'%0:2 = "stablehlo.infeed"(%t) : (!stablehlo.token) -> ({VECTOR}, !stablehlo.token)',
        f'%0 = "stablehlo.outfeed"(%x, %t) : ({VECTOR}, !stablehlo.token) -> !stablehlo.token',
    ],
    ids=["infeed", "outfeed"],
)
def test_a_feed_is_refused_instead_of_waited_for(rocstrap, words, feed):
    program = f"""func.func @main(%x: {VECTOR}) -> {VECTOR} {{
  %t = stablehlo.after_all : !stablehlo.token
  {feed}
  return %x : {VECTOR}
}}"""
    assert "uses an infeed or outfeed" in rocstrap.error(*words(program, MATRIX[1]))


def updating(size, index_type):
    array = f"tensor<2x{size}xf32>"
    return f"""func.func @main(%x: {array}, %i: tensor<{index_type}>) -> {array} {{
  %one = stablehlo.constant dense<1.0> : tensor<2x1xf32>
  %0 = stablehlo.dynamic_update_slice %x, %one, %i, %i
    : ({array}, tensor<2x1xf32>, tensor<{index_type}>, tensor<{index_type}>) -> {array}
  return %0 : {array}
}}"""


NARROW_INDICES = [("ui8", np.uint8, 256), ("i8", np.int8, 128), ("i16", np.int16, 32768)]


@pytest.mark.parametrize(("name", "dtype", "reach"), NARROW_INDICES)
def test_an_update_at_an_index_that_reaches_the_end_is_right(run, name, dtype, reach):
    (result,) = run(updating(reach, name), np.zeros((2, reach), np.float32), dtype(100))
    assert np.argwhere(result).tolist() == [[0, 100], [1, 100]]


@pytest.mark.parametrize(("name", "dtype", "reach"), NARROW_INDICES)
def test_an_update_at_an_index_too_narrow_is_refused_with_a_remedy_that_works(rocstrap, words, run, name, dtype, reach):
    zeros = np.zeros((2, reach + 1), np.float32)
    message = rocstrap.error(*words(portable(updating(reach + 1, name)), zeros, dtype(100)))
    assert f"updates a dimension of size {reach + 1}" in message
    assert "to a wider type" in message

    (result,) = run(updating(reach + 1, "i32"), zeros, np.int32(100))
    assert np.argwhere(result).tolist() == [[0, 100], [1, 100]]


def converting(*types):
    """A program that converts three elements from each type to the next."""
    arrays = [f"tensor<3x{name}>" for name in types]
    lines = [f"func.func @main(%v0: {arrays[0]}) -> {arrays[-1]} {{"]
    for step, (source, result) in enumerate(itertools.pairwise(arrays)):
        lines.append(f"%v{step + 1} = stablehlo.convert %v{step} : ({source}) -> {result}")
    lines.append(f"return %v{len(arrays) - 1} : {arrays[-1]} }}")
    return "\n".join(lines)


@pytest.mark.parametrize("integer", ["i8", "i32", "ui32", "i64"])
def test_a_four_bit_float_as_an_integer_is_refused_with_a_remedy_that_works(rocstrap, words, run, integer):
    values = np.float32([6, 4, 1.5])
    message = rocstrap.error(*words(converting("f32", "f4E2M1FN", integer), values))
    assert "converts f4e2m1fn to" in message
    assert "to f32 first" in message

    (result,) = run(converting("f32", "f4E2M1FN", "f32", integer), values)
    assert result.tolist() == [6, 4, 1]


def test_a_lone_tuple_gives_its_members(run):
    pair = f"tuple<{VECTOR}, {VECTOR}>"
    program = f"""func.func @main(%x: {VECTOR}) -> {pair} {{
  %y = stablehlo.negate %x : {VECTOR}
  %0 = stablehlo.tuple %x, %y : {pair}
  return %0 : {pair}
}}"""
    np.testing.assert_array_equal(run(program, MATRIX[1]), [MATRIX[1], -MATRIX[1]])


def test_an_empty_array_keeps_its_shape(run):
    (result,) = run(identity("tensor<2x0x3xf32>"), np.zeros((2, 0, 3), np.float32))
    assert result.shape == (2, 0, 3)


def test_an_odd_number_of_nibbles_is_computed_on(run):
    program = """func.func @main(%x: tensor<3x3xi4>) -> tensor<3x3xi4> {
  %0 = stablehlo.negate %x : tensor<3x3xi4>
  return %0 : tensor<3x3xi4>
}"""
    values = np.arange(-4, 5).reshape(3, 3)
    (result,) = run(program, values.astype(ml_dtypes.int4))
    np.testing.assert_array_equal(result.view(ml_dtypes.int4).astype(int), -values)


def test_a_donated_input_is_refused_afterwards(in_library):
    in_library("""
twice = client.compile('''func.func @main(%x: tensor<4xf32> {tf.aliasing_output = 0 : i32}) -> tensor<4xf32> {
  %0 = stablehlo.add %x, %x : tensor<4xf32>
  return %0 : tensor<4xf32>
}''')
given = client.put(MATRIX[1])
np.testing.assert_array_equal(twice(given)[0], 2 * MATRIX[1])
with pytest.raises(rocstrap.Error, match="donated"):
    twice(given)
with pytest.raises(rocstrap.Error, match="donated"):
    given.numpy()
""")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_utf16_is_named(rocstrap, words, encoding):
    assert "UTF-16" in rocstrap.error(*words(MAXIMUM.encode(encoding), WITH_NAN))


@pytest.mark.parametrize("form", FORMS)
def test_more_partitions_than_any_client_has_are_refused(rocstrap, words, form):
    assert "5000 partitions" in rocstrap.error(*words(form(module("mhlo.num_partitions = 5000"))))


@pytest.mark.parametrize("form", FORMS)
def test_the_module_says_how_many_replicas_run(run, form):
    assert run(form(module("mhlo.num_replicas = 2"))) == [0, 1]


def test_an_attribute_in_a_comment_or_string_is_none(run):
    program = "// mhlo.num_partitions = 2\n" + module('my.note = "mhlo.num_partitions = 2", mhlo.num_partitions = 1')
    assert run(program) == [0]
