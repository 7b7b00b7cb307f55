"""What cannot be read is not empty. Root reads everything, so these tests run rocstrap as somebody else."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import BUILD, write
from support.binaries import amd_root, libraries
from support.command import Rocstrap
from support.wheels import plugin, publish, release

USER = 61001
AS_ROOT = os.geteuid() == 0
# Its owner can still make files in such a folder and open those whose names they know, but not list it.
UNLISTABLE = 0o300


@pytest.fixture
def user():
    """A rocstrap that is not root's. It lives outside pytest's folder and the checkout, which may be private."""
    with tempfile.TemporaryDirectory(prefix="rocstrap-test-") as name:
        rocstrap = Rocstrap(name)
        for program in ("rocstrap", "rocstrap-helper", "librocstrap-jax.so"):
            shutil.copy(BUILD / program, name)
        rocstrap.program = Path(name) / "rocstrap"
        rocstrap.index = publish(Path(name) / "index", release("10.1.0"))
        if AS_ROOT:
            subprocess.run(["chown", "-R", str(USER), name], check=True)
            rocstrap.prefix = ["setpriv", f"--reuid={USER}", f"--regid={USER}", "--clear-groups"]
        yield rocstrap


@contextlib.contextmanager
def mode(path, bits):
    before = path.stat().st_mode
    path.chmod(bits)
    try:
        yield
    finally:
        path.chmod(before)


def install_words(user, target="gfx942"):
    return ["install", f"--gfx={target}", "--no-sync", f"--index-url={user.index}"]


def install(user, target="gfx942"):
    return user.json(*install_words(user, target))["id"]


def stored_wheels(user):
    return sorted(os.listdir(user.home / "wheels"))


@pytest.mark.parametrize("area", ["envs", "tmp", "wheels", "urls", "downloads"])
def test_gc_deletes_nothing_when_it_cannot_list_part_of_the_store(user, area):
    user("remove", install(user, "gfx1100"))
    install(user)
    before = stored_wheels(user)

    with mode(user.home / area, UNLISTABLE):
        error = user.error("gc")

    assert f"{user.home / area}: Permission denied" in error
    assert stored_wheels(user) == before
    assert user.json("verify")["problems"] == []
    assert user.json("gc")["wheels"] == 1


def test_gc_deletes_nothing_when_it_cannot_read_another_runs_pins(user):
    user("remove", install(user))
    before = stored_wheels(user)
    staging = write(user.home / "tmp/job.1", {"owner": "", f"pin.{before[0]}": ""})

    with mode(staging, 0):
        error = user.error("gc")

    assert "cannot tell which wheels are in use" in error
    assert stored_wheels(user) == before


def test_gc_deletes_nothing_when_the_environments_are_on_a_disk_that_is_not_mounted(user):
    install(user)
    before = stored_wheels(user)
    (user.home / "envs").rename(user.directory / "elsewhere")
    (user.home / "envs").symlink_to(user.directory / "unmounted")

    assert str(user.home / "envs") in user.error("gc")
    assert stored_wheels(user) == before


def test_gc_frees_a_view_whose_rocm_is_gone_but_not_one_whose_rocm_is_unreadable(user):
    disk = write(user.directory / "disk", amd_root("rocm"))
    view = Path(user.json("env", "--rocm-path", disk / "rocm")["set"]["ROCM_PATH"])

    with mode(disk, 0):
        assert user.json("gc")["views"] == 0
    assert view.exists()

    shutil.rmtree(disk)
    assert user.json("gc")["views"] == 1
    assert not view.exists()


@pytest.mark.parametrize("command", ["list", "use ID", "remove ID", "verify", "env --env ID"])
def test_environments_that_cannot_be_listed_are_not_said_to_be_absent(user, command):
    words = command.replace("ID", install(user)).split()

    with mode(user.home / "envs", UNLISTABLE):
        error = user.error(*words)

    assert f"{user.home / 'envs'}: Permission denied" in error


def test_an_unreadable_store_does_not_give_way_to_the_machines_rocm(user):
    install(user)
    rocm = write(user.directory, amd_root("rocm")) / "rocm"

    with mode(user.home, 0):
        error = user.error("env", ROCM_PATH=rocm)

    assert f"{user.home / 'current'}: Permission denied" in error


def test_remove_keeps_an_environment_when_it_cannot_see_into_a_venv(user):
    environment = install(user)
    site = user.directory / "venv/lib/python3.12/site-packages"
    write(site, {"_rocm_sdk_core": f"-> {user.home}/envs/{environment}/site/_rocm_sdk_core"})
    write(user.home, {"venvs/0123": f"-> {site}"})

    with mode(user.directory / "venv", 0):
        error = user.error("remove", environment)

    assert f"cannot tell whether environment {environment} is in use" in error
    assert f"in use by the Python environment {user.directory / 'venv'}" in user.error("remove", environment)


def test_verify_does_not_call_an_unreadable_view_missing(user):
    directory = user.home / "envs" / install(user)

    with mode(directory / "site/rocm", 0):
        error = user.error("verify")

    assert "Permission denied" in error
    assert not (directory / "damaged").exists()


@pytest.mark.parametrize("hidden", [".config", ".config/rocstrap.conf"])
def test_unreadable_settings_stop_an_install(user, hidden):
    with mode(user.directory / hidden, 0):
        error = user.error(*install_words(user))

    assert f"{user.directory}/.config/rocstrap.conf: Permission denied" in error


def test_a_home_that_is_another_users_holds_neither_settings_nor_a_store(user, tmp_path):
    """As after `su` without a login."""
    tmp_path.chmod(0o700)
    home = tmp_path if AS_ROOT else "/root"
    rocm = write(user.directory, amd_root("rocm")) / "rocm"

    assert user.json(*install_words(user), HOME=home)["rocm"] == "10.1.0"
    variables = user.json("env", HOME=home, ROCSTRAP_HOME=None, ROCM_PATH=rocm)["set"]
    assert (Path(variables["ROCM_PATH"]) / "lib/libamdhip64.so").resolve().is_relative_to(rocm)


@pytest.mark.parametrize("hidden", ["", "rocm-sdk-core", "rocm-sdk-device-gfx942"])
def test_an_unreadable_folder_of_an_index_is_not_said_to_lack_the_files(user, hidden):
    with mode(user.index / hidden, 0):
        error = user.error(*install_words(user))

    assert "Permission denied" in error


def test_a_profiler_that_may_not_be_read_gets_no_stand_in(user):
    hip, tracer = "libamdhip64.so.7", "libroctracer64.so.4"
    write(user.directory, libraries("lean/lib", f"{hip}.2.70200", tracer))
    index = publish(user.directory / "plugins", [plugin("0.9.1", "7.2.0", needs=(hip, tracer))])
    with mode(user.directory / "lean/lib" / tracer, 0):
        error = user.error("install", "--plugin-only", "--rocm-path=lean", "--index-url", index)
    assert f"{tracer} may not be read" in error
