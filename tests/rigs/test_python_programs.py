"""The Python binding on real exports, beside JAX, and on AMD's plugin."""

import json
import subprocess

import pytest
from support import CACHE, ROOT
from support.cache import cached
from support.hosts import build_library, run_python

(XLA_HEADERS,) = CACHE.glob("python/lib/python3.*/site-packages/jaxlib/include")

LOAD = """
import collections, pathlib
folder = pathlib.Path(sys.argv[1])
export = folder / "step.jaxexport"
saved = np.load(folder / "weights.npz")
weights = {"dense": {"kernel": saved["kernel"]}, "biases": [saved["first"], saved["second"]]}
State = collections.namedtuple("State", "total count")
state = State(np.ones(4, "f4"), 5)

def check(program, results):
    named = program.by_name(results)
    np.testing.assert_allclose(named["total"], np.load(folder / "total.npy"), rtol=1e-6)
    assert np.asarray(named["count"]) == 6
"""


@pytest.fixture(scope="module")
def folder():
    script = ROOT / "tests/programs/binding_exports.py"

    def build(into):
        subprocess.run([CACHE / "python/bin/python", "-B", script, into], check=True)

    return cached("binding-exports", [script, CACHE / "python-jax.done"], build)


def test_inspect_gives_what_the_command_does(rocstrap, folder):
    script = """
import json
program = rocstrap.inspect(export)
assert (program.format, program.platforms, program.dropped) == ("jax-export", ("cpu", "rocm"), ("2",))
for source in str(export), export.read_bytes(), bytearray(export.read_bytes()):
    assert rocstrap.inspect(source).inputs == program.inputs
with pytest.raises(rocstrap.Error, match="absent.jaxexport") as raised:
    rocstrap.inspect("absent.jaxexport")
assert raised.value.code == "not-found"
print(json.dumps([vars(port) for port in program.inputs]))
"""
    ours = json.loads(run_python(rocstrap, LOAD + script, folder))
    assert ours == rocstrap.json("inspect", folder / "step.jaxexport")["inputs"]


def test_an_export_takes_its_arguments_in_every_form(rocstrap, folder, cpu_plugin):
    script = """
client = rocstrap.Client(plugin=sys.argv[2])
program = client.load(export)
check(program, program(weights, None, state.total, state, scale=2))
check(program, program(weights, None, None, state, scale=2.0))
leaves = [*weights["biases"], weights["dense"]["kernel"]]
check(program, program(*leaves, *state, 2))
check(program, program(*leaves, "dropped", *state, 2))
with pytest.raises(rocstrap.Error, match="s32, which cannot hold 2147483648"):
    program(*leaves, state.total, 1 << 31, 2)
with pytest.raises(rocstrap.Error, match="got f64"):
    program(*leaves, state.total, 5.5, 2)

again = client.load(program.serialize())
check(again, again(weights, None, None, state, scale=2))

step = program.bind(folder / "weights.safetensors", scale=2)
check(step, step(*state))
check(step, step(None, None, state))
total, count = client.put(state.total), client.put(np.int32(5))
results = step.execute(total, count, keep=[count])
assert (total.donated, count.donated) == (True, False)

rocstrap.save("state.safetensors", {step.inputs[3].name: client.put(state.total), step.inputs[4].name: count})
check(step, step.bind("state.safetensors")())
np.savez("other.npz", unrelated=state.total)
with pytest.raises(rocstrap.Error, match="other.npz"):
    program.bind("other.npz")

assert not program.cached
assert client.compile(rocstrap.inspect(export)).cached
assert not client.compile(export, cache=False).cached
assert not rocstrap.Client(plugin=sys.argv[2], cache=False).compile(export).cached
"""
    run_python(rocstrap, LOAD + script, folder, cpu_plugin)


def test_buffers_pass_to_and_from_jax(rocstrap, cpu_plugin):
    script = """
import jax.numpy as jnp
client = rocstrap.Client(plugin=sys.argv[1])
for dtype in jnp.bfloat16, jnp.int32, jnp.bool_:
    theirs = jnp.arange(6).reshape(2, 3).astype(dtype)
    buffer = client.from_dlpack(theirs)
    np.testing.assert_array_equal(buffer.numpy(), theirs, strict=True)
    back = jnp.from_dlpack(buffer)
    assert back.unsafe_buffer_pointer() == theirs.unsafe_buffer_pointer()
    np.testing.assert_array_equal(back, theirs, strict=True)
"""
    run_python(rocstrap, script, cpu_plugin, JAX_PLATFORMS="cpu")


def test_a_program_for_an_absent_gpu_runs_on_it_with_a_handler_beside_it(simulated, folder, tmp_path):
    source = tmp_path / "handler.c"
    source.write_text('#include "programs/handler_host.c"\nvoid *handler(void *frame) { return triple(frame); }\n')
    words = source, f"-I{ROOT}/tests", f"-I{XLA_HEADERS}"
    script = """
with pytest.raises(rocstrap.Error, match="gfx-none"):
    rocstrap.compile_for(export, ["gfx942", "gfx-none"])
compiled = rocstrap.compile_for(export, "gfx942")
assert rocstrap.inspect(compiled).format == "compiled"
client = rocstrap.Client()
step = client.load(compiled).bind(folder / "weights.safetensors")
check(step, step(*state, scale=2))

before = client.memory_stats()["bytes_in_use"]
buffer = client.put(np.ones(1 << 18, "f4")).block_until_ready()
assert client.memory_stats()["bytes_in_use"] >= before + buffer.nbytes
assert buffer.__dlpack_device__() == (10, 0)
assert np.from_dlpack(buffer, device="cpu").sum() == 1 << 18
assert client.from_dlpack(buffer).numpy().sum() == 1 << 18

TRIPLE = '''func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = stablehlo.custom_call @triple(%x) {api_version = 4 : i32, backend_config = {}} : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}'''
with pytest.raises(rocstrap.Error, match="triple"):
    client.compile(TRIPLE)
ctypes.CDLL(os.environ["ROCSTRAP_LIBRARY"], os.RTLD_GLOBAL)
handler = ctypes.CDLL(sys.argv[2]).handler
import jax
for form in handler, jax.ffi.pycapsule(handler), ctypes.cast(handler, ctypes.c_void_p).value:
    client.register_handler("triple", form)
assert client.compile(TRIPLE)(np.ones(4, "f4"))[0].tolist() == [3, 3, 3, 3]
"""
    run_python(simulated("gfx942"), LOAD + script, folder, build_library(tmp_path / "handler.so", *words))


def test_a_dataclass_binds_in_the_order_that_jax_gives_its_fields(rocstrap, cpu_plugin):
    script = """
import dataclasses, jax
# The members are numbered, as in an export.
program = rocstrap.Client(plugin=sys.argv[1]).compile('''
func.func @main(%first: tensor<f32> loc("pair[0]"), %second: tensor<f32> loc("pair[1]")) -> tensor<f32> {
  %0 = stablehlo.subtract %first, %second : tensor<f32>
  return %0 : tensor<f32>
}''')
Plain = dataclasses.make_dataclass("Plain", ["w", "b"])
Registered = dataclasses.make_dataclass("Registered", ["label", "w", "b"])
jax.tree_util.register_dataclass(Registered, data_fields=["b", "w"], meta_fields=["label"])
assert program(Plain(w=10, b=1))[0] == 9
assert program(Registered("static", w=10, b=1))[0] == -9
"""
    run_python(rocstrap, script, cpu_plugin, JAX_PLATFORMS="cpu")


EXPORT_ODD_NAMES = """
import jax
def export(path, function, *arguments, **named):
    open(path, "wb").write(jax.export.export(jax.jit(function))(*arguments, **named).serialize())

weights = {"w": 1.0, "spare": 1.0}
export("step.jaxexport", lambda weights, x, mask, y, *, mode: weights["w"] * x - y, weights, 1.0, 1.0, 1.0, mode=1)
export("twins.jaxexport", lambda x: {"a.b": x, "a": {"b": -x}}, 1.0)
"""


def test_what_an_export_drops_and_names_twice(rocstrap, cpu_plugin, tmp_path):
    subprocess.run([CACHE / "python/bin/python", "-c", EXPORT_ODD_NAMES], cwd=tmp_path, check=True)
    script = """
client = rocstrap.Client(plugin=sys.argv[1])
np.savez("weights.npz", w=np.float32(2), spare=np.float32(50))
step = client.load("step.jaxexport").bind("weights.npz")
assert step(3.0, 100.0, 1.0, mode=7) == [5]
assert step(3.0, 1.0) == [5]

twins = client.load("twins.jaxexport")
with pytest.raises(rocstrap.Error, match="two results are named a.b"):
    twins.by_name(twins(1.0))
"""
    run_python(rocstrap, script, cpu_plugin)


def test_a_sort_must_be_serialised_before_it_runs(rocstrap, cpu_plugin):
    script = """
import jax
client = rocstrap.Client(plugin=sys.argv[1])
x = np.float32([1, 3, 2])
text = jax.jit(jax.numpy.argsort).lower(x).as_text()
used = client.compile(text)
used(x)
with pytest.raises(rocstrap.Error, match="before its first call"):
    used.serialize()
assert client.load(client.compile(text).serialize())(x)[0].tolist() == [0, 2, 1]
"""
    run_python(rocstrap, script, cpu_plugin, JAX_PLATFORMS="cpu")
