"""`install --plugin-only --channel pypi`, where the user's real pip or uv is the only way to the Python index."""

import signal
import sys
import threading
from pathlib import Path

import pytest
from support import write
from support.binaries import libraries
from support.wheels import plugin, publish

INSTALL = "install", "--plugin-only", "--rocm-path=lean", "--channel=pypi", "--no-sync"
both_tools = pytest.mark.parametrize("tool", ["pip", "uv"])


def offer(jax, rocm, *needs):
    return plugin(jax, "7.2.0", suffix=False, needs=("libamdhip64.so.7", *needs), summary=f"A plugin (ROCm:{rocm})")


# The ROCm has no MIOpen.
UNKNOWN = offer("0.10.2", "unknown")
REJECTED = offer("0.9.2", "7.2.0", "libMIOpen.so.1")
FITTING = offer("0.9.1", "7.2.0")


@pytest.fixture(autouse=True)
def with_tool(rocstrap, server, tmp_path, tool):
    write(tmp_path, libraries("lean/lib", "libamdhip64.so.7.2.70200"))
    write(tmp_path, {f"bin/{tool}": f"-> {Path(sys.executable).parent / tool}", "bin/python": f"-> {sys.executable}"})
    # pip caches what comes from a host that it trusts, as it does over HTTPS.
    write(tmp_path, {".config/pip/pip.conf": f"[global]\nindex-url={server.url}\ntrusted-host=127.0.0.1\n"})
    rocstrap.env |= {"PATH": tmp_path / "bin", "UV_DEFAULT_INDEX": server.url}
    server.absent = 404


def copies(rocstrap, wheel):
    """The files outside the index that hold the wheel, or that were unpacked from it."""
    name, content = wheel
    unpacked = "-".join(name.split("-")[:2]) + ".dist-info"
    paths = [path for top in ("store", "tmp", ".cache") for path in (rocstrap.directory / top).rglob("*")]
    return [path for path in paths if path.name == unpacked or (path.is_file() and content in path.read_bytes())]


@both_tools
def test_known_fits_come_first_and_no_other_plugin_stays(rocstrap, server, tool):
    publish(server.root, [UNKNOWN, REJECTED, FITTING], hashes=True)
    held_meanwhile = []

    def look(request):
        if request.name.endswith(FITTING[0]):
            held_meanwhile.extend([*rocstrap.home.glob("wheels/*"), *rocstrap.directory.glob("tmp/**/*.whl")])

    server.intercept = look
    done = rocstrap(*INSTALL)
    assert "JAX 0.9.1" in done.stdout
    assert done.stderr.count("cannot load") == 1
    assert held_meanwhile == []
    assert copies(rocstrap, UNKNOWN) == []
    assert copies(rocstrap, REJECTED) == []
    assert copies(rocstrap, FITTING)
    if tool == "pip":
        fetched = [Path(name).name for name, *_ in server.requests if name.endswith(".whl")]
        assert fetched == [UNKNOWN[0], REJECTED[0], FITTING[0]]


@both_tools
def test_a_plugin_that_was_passed_over_is_taken_when_the_known_fail(rocstrap, server):
    publish(server.root, [UNKNOWN, REJECTED], hashes=True)
    assert "JAX 0.10.2" in rocstrap(*INSTALL).stdout
    assert copies(rocstrap, REJECTED) == []
    rocstrap("verify")


@both_tools
def test_ctrl_c_leaves_no_reject_and_none_of_the_tools_files(rocstrap, server):
    publish(server.root, [REJECTED, FITTING], hashes=True)
    asked, released = threading.Event(), threading.Event()

    def stall(request):
        if request.name.endswith(FITTING[0]):
            asked.set()
            return released.wait(60)

    server.intercept = stall
    with rocstrap.start(*INSTALL) as install:
        assert asked.wait(60)
        install.send_signal(signal.SIGINT)
        install.communicate()
    released.set()
    assert install.returncode == -signal.SIGINT
    assert copies(rocstrap, REJECTED) == []
    assert list((rocstrap.directory / "tmp").iterdir()) == []
    assert list(rocstrap.home.glob("tmp/*")) == []
