"""`gc` frees what earlier builds and releases left, and breaks nothing that still names it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import write
from support.binaries import amd_root
from support.wheels import publish, release

IMPORT_JAXLIB = "import jaxlib, sys; print('xla_rocm_plugin' in open('/proc/self/maps').read(), flush=True)"
OLD_WHEEL = "kernels/jax-rocm7-plugin/jax_rocm7_plugin-0.9.1-cp313-cp313-manylinux_2_28_x86_64.whl"


@pytest.fixture
def ours(rocstrap, tmp_path):
    """This build's hook."""
    rocstrap("install", "--gfx=gfx942", "--no-sync", "--index-url", publish(tmp_path / "index", release("10.1.0")))
    write(tmp_path, {"jaxlib/__init__.py": "", "jaxlib-0.11.2.dist-info/METADATA": ""})
    (hook,) = (rocstrap.home / "hooks").iterdir()
    return hook


def another_build(ours, name, release="0.0.9"):
    return write(shutil.copytree(ours, ours.with_name(name)), {"release": release})


def python_under(rocstrap, hook, script):
    """As after loading a modulefile that the hook's build made."""
    env = {**rocstrap.env, **rocstrap.json("env")["set"], "PYTHONPATH": str(hook)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", script], env=env, cwd=rocstrap.directory, **pipes)


def test_an_old_hook_is_freed_and_its_path_still_serves(rocstrap, ours):
    old = another_build(ours, "01")
    assert rocstrap.json("gc", "--dry-run")["hooks"] == 1
    assert not old.is_symlink()
    with python_under(rocstrap, old, f"print(flush=True); input(); {IMPORT_JAXLIB}") as started_before:
        started_before.stdout.readline()
        freed = rocstrap.json("gc")
        assert started_before.communicate("\n")[0] == "True\n"
    assert freed["freed_bytes"] == next(ours.glob("*/*.so")).stat().st_size
    assert sorted(ours.parent.iterdir()) == sorted([old, ours])
    assert os.readlink(old) == ours.name
    assert python_under(rocstrap, old, IMPORT_JAXLIB).communicate()[0] == "True\n"
    assert rocstrap.json("gc")["hooks"] == 0


def test_a_hook_stays_while_a_python_has_it_loaded(rocstrap, ours):
    old = another_build(ours, "01")
    with python_under(rocstrap, old, f"{IMPORT_JAXLIB}; sys.stdin.read()") as running:
        assert running.stdout.readline() == "True\n"
        assert rocstrap.json("gc")["hooks"] == 0
    assert rocstrap.json("gc")["hooks"] == 1


def test_links_to_an_old_hook_do_not_form_a_chain(rocstrap, ours):
    another_build(ours, "02")
    write(ours.parent, {"01": "-> 02"})
    rocstrap("gc")
    assert os.readlink(ours.with_name("01")) == ours.name


def test_a_newer_releases_hook_and_a_strangers_folder_stay(rocstrap, ours):
    another_build(ours, "01", "99.0")
    (another_build(ours, "02") / "release").unlink()
    assert rocstrap.json("gc")["hooks"] == 0


def test_no_hook_goes_while_this_builds_is_absent(rocstrap, ours):
    old = ours.rename(ours.with_name("01"))
    assert rocstrap.json("gc")["hooks"] == 0
    assert old.is_dir()


def test_the_first_releases_python_plugins_go_and_other_files_stay(rocstrap):
    write(rocstrap.home, {OLD_WHEEL: "12345", "kernels/mine/notes.txt": ""})
    assert rocstrap.json("gc", "--dry-run")["freed_bytes"] == 5
    assert rocstrap.json("gc")["freed_bytes"] == 5
    assert [path.name for path in rocstrap.home.glob("kernels/**/*")] == ["mine", "notes.txt"]


def test_a_view_of_another_nodes_rocm_stays(rocstrap, tmp_path):
    write(tmp_path, amd_root("rocm"))
    view = Path(rocstrap.json("env", "--rocm-path=rocm")["set"]["ROCM_PATH"])
    assert (view / ".rocstrap-machine").read_text() == f"{os.uname().nodename}\n"
    write(view, {".rocstrap-machine": "a-compute-node\n"})
    shutil.rmtree(tmp_path / "rocm")
    assert rocstrap.json("gc")["views"] == 0
    assert view.is_dir()
