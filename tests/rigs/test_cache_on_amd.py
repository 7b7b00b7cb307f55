"""AMD's plugin takes its own code back from the compile cache, on the simulator."""

import uuid

import numpy as np
from support import write

SQUARE = """func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = stablehlo.multiply %x, %x : tensor<4xf32>
  return %0 : tensor<4xf32>
}"""


def test_cached_kernels_give_the_right_numbers_and_only_on_their_own_gpu(simulated, tmp_path):
    write(tmp_path, {"square.mlir": SQUARE})
    np.save(tmp_path / "x.npy", np.float32([1, 2, 3, 4]))
    # The store is shared, and a variable of XLA's that no other run has makes new keys.
    variables = {"ROCSTRAP_CACHE": None, "XLA_UNUSED": uuid.uuid4().hex}

    def run(gpu):
        answer = simulated(gpu).json("run", "square.mlir", "--input=x.npy", **variables)
        return answer["cached"], answer["outputs"][0]["values"]

    assert run("gfx942") == (False, [1, 4, 9, 16])
    assert run("gfx942") == (True, [1, 4, 9, 16])
    assert run("gfx942:sramecc+:xnack+") == (False, [1, 4, 9, 16])
    # The cache holds this program now, but not its kernels one by one.
    simulated("gfx942")("compile", "square.mlir", "-o", "out.bin", "--dump-kernels", "kernels", **variables)
    assert list((tmp_path / "kernels").glob("*.hsaco"))


def test_code_for_an_absent_gpu_is_kept_with_its_kernels(simulated, tmp_path):
    amd = simulated("gfx942")
    write(tmp_path, {"square.mlir": SQUARE, "double.mlir": SQUARE.replace("multiply", "add")})
    np.save(tmp_path / "x.npy", np.float32([1, 2, 3, 4]))
    variables = {"ROCSTRAP_CACHE": None, "XLA_UNUSED": uuid.uuid4().hex}

    def cached(*words, program="square.mlir", targets="gfx942", **changed):
        answer = amd.json("compile", program, "-o", "out.bin", f"--target={targets}", *words, **variables | changed)
        return [target["cached"] for target in answer["targets"]]

    def files(folder):
        return {path.name: path.read_bytes() for path in [tmp_path / "out.bin", *(tmp_path / folder).iterdir()]}

    assert cached("--dump-kernels=first") == [False]
    first = files("first")
    assert len(first) == 2
    assert cached("--dump-kernels=second") == [True]
    assert files("second") == first
    assert amd.json("run", "out.bin", "--input=x.npy")["outputs"][0]["values"] == [1, 4, 9, 16]
    assert cached(targets="gfx942,gfx942:xnack+") == [True, False]
    assert cached("--no-cache") == [False]
    assert cached("--option=xla_gpu_enable_fast_min_max=true") == [False]
    assert cached(XLA_FLAGS="--xla_gpu_ftz=true") == [False]
    assert cached(program="double.mlir") == [False]
