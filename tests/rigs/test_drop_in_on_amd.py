"""The drop-in plugin around real plugins, under a host that is too old for them."""

import copy
import shutil

from support import CACHE, real_wheel
from support.drop_in import DROP_IN, RIGHT_NUMBERS, old_host
from support.wheels import publish

# Eight kernels in a row, of which XLA would make a graph.
GRAPHS = """
import jax, jax.numpy as jnp, numpy as np

def chain(x):
    for _ in range(8):
        x = jax.lax.optimization_barrier(x * 2)
    return x

print(jax.jit(chain)(np.float32([1, 2])))
try:
    jax.jit(chain, compiler_options={"xla_gpu_enable_command_buffer": "FUSION"})(np.float32([1, 2])).block_until_ready()
except RuntimeError as error:
    print(error)
"""

# The loop is right only if our pass is skipped, and the slice only if the host's is.
SKIPPED_PASSES = """
import jax, numpy as np
from jax import lax

def looped_slice(x, i, j):
    one = lax.dynamic_slice(lax.dynamic_slice(x, [i], [4]), [j], [1])
    return lax.while_loop(lambda state: state[0] < 1, lambda state: (state[0] + 2, state[1] * 2), (0, one))[1]

print(jax.jit(looped_slice, compiler_options={"xla_disable_hlo_passes": "algsimp"})(np.arange(8), 1, 5))
"""


def test_on_the_cpu_plugin(rocstrap, tmp_path):
    index = publish(tmp_path / "index", [real_wheel("xla_cpu_pjrt")])
    rocstrap("install", "--backend=cpu", "--no-sync", "--python-index", index)
    (real,) = rocstrap.home.glob("envs/*/site/*/*/xla_cpu_pjrt.so")
    assert "Unexpected PJRT_Client_Create_Args size" in old_host(rocstrap, "create", real, status=1).stdout
    assert old_host(rocstrap, "initialize create run").stdout == RIGHT_NUMBERS
    assert old_host(rocstrap, "extensions").stdout == old_host(rocstrap, "extensions", real).stdout != ""

    python = copy.copy(rocstrap)
    python.program = CACHE / "python/bin/python"
    through_us = {"PJRT_NAMES_AND_LIBRARY_PATHS": f"ours:{DROP_IN}", "JAX_PLATFORMS": "ours"}
    assert python("-c", SKIPPED_PASSES, **through_us).stdout == "[8]\n"
    shutil.rmtree(rocstrap.home)


def test_on_amds_plugin_beside_a_gpu_that_xla_refuses(simulated):
    rocstrap = simulated("gfx1036", "gfx1100")
    done = old_host(rocstrap, "initialize create devices run signal")
    assert done.stdout == f"1 devices\n{RIGHT_NUMBERS}handler kept\n"
    assert "rocstrap: note: hiding" in done.stderr


def test_with_only_a_gpu_that_xla_refuses(simulated):
    said = old_host(simulated("gfx1036"), "initialize", status=1).stdout
    assert said.startswith("error 9: rocstrap: XLA has no GPU to use: gfx1036 is not among the targets")


def test_with_every_gpu_hidden(simulated):
    said = old_host(simulated("gfx942"), "create", status=1, ROCR_VISIBLE_DEVICES="").stdout
    assert "ROCR_VISIBLE_DEVICES" in said


def test_broken_graphs_harm_only_a_host_that_asks_for_them_and_it_gets_the_remedy(simulated):
    python = copy.copy(simulated("gfx942"))
    python.program = CACHE / "python/bin/python"
    said = python("-c", GRAPHS, PJRT_NAMES_AND_LIBRARY_PATHS=f"rocm:{DROP_IN}", HIPMOCK_BROKEN_GRAPHS="1").stdout
    assert said.startswith("[256. 512.]\n")
    assert "Turn HIP graphs off" in said
