"""Inputs by name, from .npz and safetensors files, on the real CPU plugin."""

import json
import os
import random
import struct
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import write

# Enough f32 elements for a file to be mapped.
LARGE = 1 << 17
SCALAR = "tensor<f32>"


def returning(*names, type=SCALAR):
    """A program that returns its parameters, which have these names."""
    parameters = ", ".join(f'%x{n}: {type} loc("{name}")' for n, name in enumerate(names))
    values = ", ".join(f"%x{n}" for n in range(len(names)))
    types = ", ".join([type] * len(names))
    return f"func.func @main({parameters}) -> ({types}) {{ return {values} : {types} }}"


def doubling(donated=False):
    array = f"tensor<{LARGE}xf32>"
    alias = "{tf.aliasing_output = 0 : i32}" if donated else ""
    return f"""func.func @main(%x: {array} {alias} loc("x")) -> ({array} {{jax.result_info = "x"}}) {{
      %y = stablehlo.add %x, %x : {array}
      return %y : {array} }}"""


def with_header(header, data=b"", start=0):
    """The data starts at `start` past a multiple of 64."""
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    text += b" " * ((start - 8 - len(text)) % 64)
    return struct.pack("<Q", len(text)) + text + data


def entry(begin=0, end=4, dtype="F32", shape=()):
    return {"dtype": dtype, "shape": shape, "data_offsets": [begin, end]}


def safetensors(arrays, start=0):
    header, data = {"__metadata__": {"format": "np"}}, bytearray()
    for key, value in arrays.items():
        array = np.asarray(value, np.float32)
        header[key] = entry(len(data), len(data) + array.nbytes, shape=array.shape)
        data += array.tobytes()
    return with_header(header, bytes(data), start)


@pytest.fixture
def run(rocstrap, cpu_plugin):
    return lambda *words: rocstrap.json("run", "program", "--plugin", cpu_plugin, *words)["outputs"]


@pytest.fixture
def values(run):
    return lambda *words: [output["values"] for output in run("--input", *words)]


@pytest.fixture
def refusal(rocstrap):
    """No plugin is installed, so these are found before one is needed."""
    return lambda *words: rocstrap.error("run", "program", "--input", *words)


@pytest.fixture
def scalars(tmp_path):
    for value in range(1, 5):
        np.save(tmp_path / f"{value}.npy", np.float32(value))


def test_names_bind_first_and_the_rest_go_in_order(values, scalars, tmp_path):
    write(tmp_path, {"program": returning("a", "w['fc']['bias']", "b", "w['bias']", "c", "w['x/y']")})
    write(tmp_path, {"w.safetensors": safetensors({"bias": 20, "fc/bias": 10, "ias": 0, "x.y": 30, "other": [1, 2]})})
    assert values("2.npy", "w.safetensors", "a=1.npy", "3.npy") == [1, 10, 2, 20, 3, 30]
    assert values("w.safetensors,2.npy, a=1.npy,c=4.npy") == [1, 10, 2, 20, 4, 30]


def test_a_prefix_keeps_a_file_to_one_argument(values, refusal, tmp_path):
    write(tmp_path, {"program": returning("net['w']", "net2['w']"), "a.safetensors": safetensors({"w": 1})})
    np.savez(tmp_path / "b.npz", w=np.float32(2))
    assert values("net=b.npz", "net2.=a.safetensors") == [2, 1]
    assert "net.w is bound twice: by 'w' in b.npz, and by 'w' in a.safetensors" in refusal("b.npz", "a.safetensors")
    assert "no parameter lies below 'ne'" in refusal("ne=b.npz")


@pytest.mark.parametrize(("outer", "inner"), [("w['bias']", "w['fc']['bias']"), ("bias", "w['fc']['bias']")])
def test_a_key_does_not_stand_in_for_a_deeper_one_that_is_absent(values, refusal, scalars, tmp_path, outer, inner):
    write(tmp_path, {"program": returning(inner, outer), "w.safetensors": safetensors({"bias": 20})})
    write(tmp_path, {"fc.safetensors": safetensors({"bias": 10})})
    assert "1 parameter has no value:\n  w.fc.bias" in refusal("w.safetensors")
    assert values("w.safetensors", "w.fc.bias=1.npy") == [1, 20]
    assert values("w.safetensors", "w.fc=fc.safetensors") == [10, 20]


def test_a_key_that_two_parameters_fit_does_not_change_places_with_an_input(values, refusal, scalars, tmp_path):
    write(tmp_path, {"program": returning("p['w']", "p['scale']", "scale")})
    write(tmp_path, {"p.safetensors": safetensors({"w": 10, "scale": 20})})
    write(tmp_path, {"scale.safetensors": safetensors({"scale": 20})})
    assert "'scale' in p.safetensors is ambiguous: it fits the parameter p.scale" in refusal("p.safetensors", "1.npy")
    assert "'scale' in p.safetensors is ambiguous" in refusal("p.safetensors")
    assert "'scale' in scale.safetensors is ambiguous" in refusal("scale.safetensors", "1.npy", "2.npy")
    assert values("p=p.safetensors", "1.npy") == [10, 20, 1]
    assert values("p.safetensors", "p.scale=1.npy") == [10, 1, 20]


def test_a_weight_does_not_stand_in_for_its_absent_moment(values, refusal, tmp_path):
    write(tmp_path, {"program": returning("p['w']", "state.mu['w']", "state.nu['w']")})
    write(tmp_path, {"whole.safetensors": safetensors({"w": 1, "mu.w": 2, "nu.w": 3})})
    write(tmp_path, {"part.safetensors": safetensors({"w": 1, "mu.w": 2})})
    assert values("whole.safetensors") == [1, 2, 3]
    assert "1 parameter has no value:\n  state.nu.w" in refusal("part.safetensors")
    assert values("part.safetensors", "state.nu=part.safetensors") == [1, 2, 1]


def test_one_key_serves_models_that_stand_side_by_side(values, tmp_path):
    write(tmp_path, {"program": returning("net['w']", "state['average']['w']"), "a.safetensors": safetensors({"w": 5})})
    assert values("a.safetensors") == [5, 5]


def test_an_existing_file_wins_over_a_name(values, scalars, tmp_path):
    write(tmp_path, {"program": returning("a", "b")})
    np.save(tmp_path / "b=1.npy", np.float32(7))
    assert values("b=1.npy", "2.npy") == [7, 2]
    assert values("b=b=1.npy", "a=~/2.npy") == [2, 7]


def test_named_inputs_serve_every_replica(run, scalars, tmp_path):
    write(tmp_path, {"program": returning("w", "x")})
    words = "--replicas=2", "--client-option=cpu_device_count=2", "--input", "w=4.npy", "1.npy", "2.npy"
    found = {output["name"]: output["values"] for output in run(*words)}
    assert found == {"replica0.0": 4, "replica0.1": 1, "replica1.0": 4, "replica1.1": 2}


def test_a_mismatch_lists_what_lacks_a_value_and_the_nearest_keys(refusal, tmp_path):
    write(tmp_path, {"program": returning(*(f"p['layers'][{n}]['weight']" for n in range(30)))})
    write(tmp_path, {"all.safetensors": safetensors({f"model.layers.{n}.weight": n for n in range(30)})})
    message = refusal("all.safetensors")
    assert "30 parameters have no value" in message
    assert "p.layers.7.weight f32[]; nearest keys: model.layers.7.weight," in message
    assert "and 18 more" in message

    keys = {f"layers.{n}.{'kernel' if n == 21 else 'weight'}": n for n in range(30)}
    write(tmp_path, {"one.safetensors": safetensors(keys)})
    assert "has no value:\n  p.layers.21.weight f32[]; nearest keys: layers.21.kernel," in refusal("one.safetensors")


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["wieght=1.npy"], "no parameter is named 'wieght'; nearest names: weight"),
        (["bias=1.npy", "bias=2.npy"], "bias is bound twice: by 1.npy, and by 2.npy"),
        (["bias=1.npy", "2.npy", "3.npy"], "2 of the inputs came without a name"),
        (["bias=none.npy"], "cannot read none.npy"),
        (["bias=."], "is a folder"),
        (["model"], "Name the checkpoint itself: model/w.safetensors"),
        (["model/w.safetensors", "1.npy"], "'bias' in model/w.safetensors: parameter 1"),
    ],
)
def test_a_wrong_word_is_named(refusal, scalars, tmp_path, words, expected):
    write(tmp_path, {"program": returning("weight", "bias"), "model/w.safetensors": safetensors({"bias": [1, 2]})})
    assert expected in refusal(*words)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"", "not a safetensors file"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (struct.pack("<Q", 1000) + b"{}", "header is truncated"),
        (with_header({"x": entry()}, b"123"), "take 4 bytes, and the file has 3"),
        (with_header({"x": entry()}, b"12345"), "take 4 bytes, and the file has 5"),
        (with_header({"x": entry(), "y": entry(2, 6)}, bytes(6)), "'y' overlaps"),
        (with_header({"x": entry(shape=[2])}, bytes(4)), "not the size of f32[2]"),
        (with_header({"x": entry(0, 0, shape=[1 << 62, 4])}), "not the size of"),
        (with_header({"x": entry(shape=[-1])}, bytes(4)), "no valid dtype, shape"),
        (with_header({"x": entry(shape=[1] * 65)}, bytes(4)), "at most 64 dimensions"),
        (with_header(b'{"__metadata__":' + b"[" * 1000), "at most 64 levels"),
        (with_header({"x": entry(), "y": entry(4, 8)}, bytes(8)).replace(b'"y"', b'"x"'), "key 'x' twice"),
        (with_header({"x": entry(dtype="F4", shape=[8])}, bytes(4)), "element type F4 is not supported"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_safetensors_file_is_refused(refusal, tmp_path, content, expected):
    write(tmp_path, {"program": returning("x"), "bad.safetensors": content})
    assert expected in refusal("bad.safetensors")


def test_an_index_chooses_each_keys_shard(values, refusal, tmp_path):
    def index(**shards):
        write(tmp_path, {"m/w.safetensors.index.json": json.dumps({"metadata": {}, "weight_map": shards}, indent=2)})
        return "m/w.safetensors.index.json"

    write(tmp_path, {"program": returning("a", "b", "c")})
    write(tmp_path, {"m/one": safetensors({"a": 1, "b": -1, "c": 3}), "m/two": safetensors({"b": 2})})
    assert values(index(a="one", b="two", c="one")) == [1, 2, 3]
    assert "m/two lacks the key 'c'" in refusal(index(a="one", b="two", c="two"))
    assert "cannot read m/three" in refusal(index(a="one", b="three", c="one"))
    assert "no file in its folder" in refusal(index(a="../m/one"))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_npz_file_gives_what_numpy_put_in(run, refusal, tmp_path, monkeypatch, save):
    # From this size on, Python writes the records of zip64.
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 1000)
    noise = np.random.default_rng(1).standard_normal((512, 256), np.float32)
    arrays = {"a//b": noise, "c": np.asfortranarray(noise.round()), "d": noise.astype(">f4"), "e": noise * 0}
    save(tmp_path / "w.npz", **arrays, note="text", settings={"pickled": True})
    write(tmp_path, {"program": returning(*(f"w['{key}']" for key in arrays), type="tensor<512x256xf32>")})
    run("--input", "w.npz", "-o", "out")
    for number, array in enumerate(arrays.values()):
        assert np.array_equal(np.load(tmp_path / f"out/{number}.npy"), array)

    write(tmp_path, {"program": returning("note")})
    assert "'note' in w.npz cannot serve the parameter note" in refusal("w.npz")


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_damaged_npz_file_is_refused(refusal, tmp_path, save):
    write(tmp_path, {"program": returning("x", type="tensor<500xf32>")})
    save(tmp_path / "w.npz", x=np.arange(500, dtype=np.float32))
    whole = (tmp_path / "w.npz").read_bytes()
    chooser = random.Random(1)
    for _ in range(10):
        damaged = bytearray(whole)
        damaged[chooser.randrange(200, len(whole) - 100)] ^= 1 << chooser.randrange(8)
        write(tmp_path, {"w.npz": bytes(damaged)})
        assert "x.npy is damaged" in refusal("w.npz")
        write(tmp_path, {"w.npz": whole[: chooser.randrange(len(whole))]})
        assert "its end is missing" in refusal("w.npz")


@pytest.mark.parametrize("donated", [False, True])
@pytest.mark.parametrize("start", [0, 29])
def test_a_run_never_writes_to_its_input_and_may_replace_it(run, tmp_path, start, donated):
    ramp = np.arange(LARGE, dtype=np.float32)
    original = safetensors({"x": ramp}, start)
    write(tmp_path, {"program": doubling(donated), "state.safetensors": original})
    os.link(tmp_path / "state.safetensors", tmp_path / "original")
    for _ in range(2):
        (output,) = run("--input", "state.safetensors", "--output", "state.safetensors")
    assert output["name"] == "x"
    assert (tmp_path / "state.safetensors").read_bytes().endswith((4 * ramp).tobytes())
    assert (tmp_path / "original").read_bytes() == original


@pytest.mark.parametrize("replaced", [False, True])
def test_a_file_that_shrinks_is_an_error_and_one_that_is_replaced_is_not(rocstrap, cpu_plugin, tmp_path, replaced):
    write(tmp_path, {"program": doubling(), "x.safetensors": safetensors({"x": np.ones(LARGE)}), "new": ""})
    os.mkfifo(tmp_path / "pipe")
    words = "run", "program", "--plugin", cpu_plugin, "--input", "x.safetensors", "--input", "pipe"
    with ThreadPoolExecutor() as background:
        running = background.submit(rocstrap, *words, status=None)
        # This waits until the command has mapped the first input, and wants the second.
        with open(tmp_path / "pipe", "wb") as pipe:
            if replaced:
                os.replace(tmp_path / "new", tmp_path / "x.safetensors")
            else:
                os.truncate(tmp_path / "x.safetensors", 100)
            pipe.write(safetensors({"unused": np.ones(LARGE)}))
        done = running.result()
    if not replaced:
        assert "was changed while it was in use" in done.stderr
        assert "crashed" not in done.stderr
    else:
        assert "[2 2 2 ... 2 2 2]" in done.stdout


def test_an_output_that_cannot_be_written_is_refused_at_once(rocstrap, tmp_path):
    write(tmp_path, {"program": returning("x", type="tensor<complex<f64>>")})
    assert "cannot be saved as safetensors" in rocstrap.error("run", "program", "--output=out.safetensors")
    write(tmp_path, {"program": returning("x")})
    assert "cannot write no/out.safetensors" in rocstrap.error("run", "program", "--output=no/out.safetensors")
    assert "--output-dir" in rocstrap.error("run", "program", "--output=out", status=2)
    assert "exclude" in rocstrap.error("run", "program", "--output=out.safetensors", "-o", "out", status=2)


def test_results_of_one_name_are_refused_at_once_with_a_remedy_that_works(rocstrap, run, scalars, tmp_path):
    results = ", ".join(f'{SCALAR} {{jax.result_info = "{name}"}}' for name in ("result['a.b']", "result['a']['b']"))
    program = f"func.func @main(%x: {SCALAR}) -> ({results}) {{ return %x, %x : {SCALAR}, {SCALAR} }}"
    write(tmp_path, {"program": program})
    message = rocstrap.error("run", "program", "--input=3.npy", "--output=out.safetensors")
    assert "two arrays are named" in message
    assert "--output-dir" in message

    run("--input=3.npy", "--output-dir=out")
    assert np.load(tmp_path / "out/1.npy") == 3
