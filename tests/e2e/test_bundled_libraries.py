"""The hook works without the rocstrap that wrote it, so it has its own copy of a package's libatomic."""

import shutil
import subprocess
import sys

import pytest
from support import BUILD, write
from support.binaries import library
from support.venvs import Venv, prepare
from support.wheels import publish, wheel

ATOMIC = "libatomic.so.1"
PRINT_ATOMIC = "import jaxlib; print(*{w for w in open('/proc/self/maps').read().split() if '/libatomic' in w})"


@pytest.fixture
def venv(rocstrap, tmp_path):
    """Its plugin is linked so that the loader passes over this system's libatomic."""
    prepare(rocstrap)
    package = write(tmp_path / "package", {ATOMIC: library(ATOMIC)})
    for name in "rocstrap", "rocstrap-helper", "librocstrap-jax.so":
        shutil.copy(BUILD / name, package)
    rocstrap.program = package / "rocstrap"
    link = "cc -shared -nostdlib -o plugin.so -Wl,-z,nodefaultlib,--no-as-needed".split()
    subprocess.run([*link, package / ATOMIC], cwd=tmp_path, check=True, env={"PATH": "/usr/bin:/bin"})
    files = {"jax_plugins/xla_rocm10/xla_rocm_plugin.so": (tmp_path / "plugin.so").read_bytes()}
    publish(tmp_path / "amd", [wheel("jax-rocm10-pjrt", "0.12.0+rocm10.2.0", files, "py3-none-manylinux_2_27_x86_64")])
    venv = Venv(rocstrap, "venv")
    venv.install()
    return venv


def test_jax_gets_libatomic_from_either_hook(rocstrap, venv, tmp_path):
    words = venv.path / "bin/python", "-c", PRINT_ATOMIC
    done = subprocess.run(words, env=rocstrap.env, text=True, capture_output=True)
    assert done.stdout == f"{venv.site}/_rocstrap_hook/{ATOMIC}\n", done.stderr

    write(tmp_path, {"jaxlib/__init__.py": "", "jaxlib-0.12.0.dist-info/METADATA": ""})
    (copy,) = rocstrap.home.glob(f"hooks/*/*/{ATOMIC}")
    assert rocstrap("exec", "--", sys.executable, "-c", PRINT_ATOMIC).stdout == f"{copy}\n"
