"""`gc` leaves what something outside the store may still name."""

import os
import shutil
from pathlib import Path

from support import write
from support.binaries import amd_root

OLD_WHEEL = "kernels/jax-rocm7-plugin/jax_rocm7_plugin-0.9.1-cp313-cp313-manylinux_2_28_x86_64.whl"


def test_the_first_releases_python_plugins_and_other_builds_hooks_stay(rocstrap):
    files = {OLD_WHEEL: "12345", "hooks/01/sitecustomize.py": "pass"}
    write(rocstrap.home, files)
    assert rocstrap.json("gc")["freed_bytes"] == 0
    assert {name: (rocstrap.home / name).read_text() for name in files} == files


def test_a_view_of_another_nodes_rocm_stays(rocstrap, tmp_path):
    write(tmp_path, amd_root("rocm"))
    view = Path(rocstrap.json("env", "--rocm-path=rocm")["set"]["ROCM_PATH"])
    assert (view / ".rocstrap-machine").read_text() == f"{os.uname().nodename}\n"
    write(view, {".rocstrap-machine": "a-compute-node\n"})
    shutil.rmtree(tmp_path / "rocm")
    assert rocstrap.json("gc")["views"] == 0
    assert view.is_dir()
