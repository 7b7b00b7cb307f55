"""Real JAX in a --venv environment, under both mocks."""

import shutil
import subprocess

from support import CACHE, real_wheel
from support.machines import machine
from support.manual import follow
from support.mocks import MOCK_XLA_FLAGS, on_machine, stand_in_sdk
from support.wheels import publish

SCRIPT = """import jax
print(jax.devices())
jax.jit(jax.numpy.sin)(jax.device_put(__import__("numpy").ones(8, "f4"))).block_until_ready()
print(*{line.split()[-1] for line in open("/proc/self/maps") if "libamdhip64" in line})"""


def test_jax_needs_no_variables(rocstrap, server, root, tmp_path):
    plugin, kernels = real_wheel("jax_rocm10_pjrt"), real_wheel("jax_rocm10_plugin")
    publish(server.root, [plugin, kernels, *stand_in_sdk(plugin, "10.1.0", ["gfx942"], kernels)])
    rocstrap.configure(f"channel.stable={server.url}\npython-index={CACHE}/jax-wheels\n")
    rocstrap.prefix, python = on_machine(machine(root, "gfx942")), tmp_path / "env/bin/python"
    mocks = {"HIPMOCK_GPUS": "gfx942", "HIPMOCK_LOG": "hip.log", "XLA_FLAGS": MOCK_XLA_FLAGS, "PATH": "/usr/bin:/bin"}
    printed = follow(rocstrap, "julia-python", {"python3": CACHE / "python/bin/python"}, PIP_COMPILE="0", **mocks)
    assert printed.endswith("[RocmDevice(id=0)]\n")
    subprocess.run([python, "-m", "pip", "check"], check=True)
    done = subprocess.run(
        [*rocstrap.prefix, python, "-c", SCRIPT],
        env=mocks,
        cwd=tmp_path,
        text=True,
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("[RocmDevice(id=0)]\n") and "not found" not in done.stderr, done.stderr
    assert (
        done.stdout.split()[1].startswith(str(rocstrap.home)) and "launch gfx942" in (tmp_path / "hip.log").read_text()
    )
    shutil.rmtree(rocstrap.home)
    shutil.rmtree(tmp_path / "env")
