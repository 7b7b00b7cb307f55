"""Resolving, and the store."""

import hashlib
import json
import os
import pty
import random
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from packaging.version import InvalidVersion, Version
from support import BUILD, write
from support.binaries import amd_root, libraries
from support.machines import machine
from support.wheels import core, device, maths, plugin, publish, release, wheel


@pytest.fixture
def install(rocstrap, server, root):
    def run(*words, method=rocstrap.json, **options):
        return method("install", "--index-url", server.url, "--sysroot", root, "--no-sync", *words, **options)

    return run


def pair(result):
    return result["rocm"], result["jax"]


@pytest.mark.parametrize("layout", ["C", "B", "flat", "json"])
def test_unpacks_side_by_side(rocstrap, install, server, root, layout):
    wheels = release("10.1.0")
    publish(server.root, wheels, layout)
    machine(root, "gfx942")
    result = install()
    prefix = Path(result["prefix"])
    assert Path(result["plugin"]) == prefix / "jax_plugins/xla_rocm10/xla_rocm_plugin.so"
    assert [path.name for path in (prefix / "_rocm_sdk_libraries/.kpack").iterdir()] == ["blas_lib_gfx942.kpack"]
    assert (prefix / "_rocm_sdk_core/lib/llvm/bin/ld.lld").stat().st_mode & 0o777 == 0o555
    assert (prefix / "_rocm_sdk_core/lib/libamdhip64.so.7").stat().st_mode & 0o777 == 0o444
    assert {w["sha256"] for w in result["wheels"]} == {
        hashlib.sha256(b).hexdigest() for n, b in wheels if "1100" not in n
    }
    (listed,) = rocstrap.json("list")["environments"]
    assert (listed["id"], listed["current"], pair(listed)) == (result["id"], True, ("10.1.0", "0.11.2"))
    assert listed["size_bytes"] > 10000


def test_picks_the_newest_pair_that_is_complete(install, server):
    others = [plugin(jax, "10.1.0") for jax in ("0.9.1", "0.11.2.post1")]
    too_new = plugin("0.13.0", "10.1.0", tag="py3-none-manylinux_2_99_x86_64")
    elsewhere = [
        plugin("0.14.0", "10.1.0", tag=f"py3-none-{tag}") for tag in ("win_amd64", "manylinux_2_28_aarch64", "any")
    ]
    incomplete = [*release("10.2.0", targets=["gfx942"]), *release("10.3.0", jax=None)]
    publish(server.root, [*release("7.14.0", "0.12.0"), *release("10.1.0"), *others, too_new, *elsewhere, *incomplete])
    assert pair(install("--gfx", "GFX942:xnack-,", "gfx1100", "--dry-run")) == ("10.1.0", "0.11.2.post1")
    assert pair(install("--gfx=gfx942", "--dry-run")) == ("10.2.0", "0.11.2")
    assert pair(install("--gfx=gfx942", "--rocm", "7", "--dry-run")) == ("7.14.0", "0.12.0")
    assert pair(install("--gfx=gfx942", "--jax", "0.9", "--dry-run")) == ("10.1.0", "0.9.1")


def test_an_unresolvable_request_lists_what_exists(rocstrap, install, server):
    too_new = plugin("0.13.0", "10.1.0", tag="py3-none-manylinux_2_99_x86_64")
    publish(server.root, [*release("10.1.0"), *release("10.10.0"), core("0.1.0"), too_new])
    message = install("--gfx", "gfx950", method=rocstrap.error)
    assert "10.10.0, 10.1.0\n" in message and "lacks rocm-sdk-device-gfx950" in message
    message = install("--gfx", "gfx942", "--jax", "0.13", method=rocstrap.error)
    assert "0.11.2 (for ROCm 10.1.0)" in message and "needs glibc 2.99" in message
    assert "system packages" in install("--gfx", "gfx942", "--rocm", "7.2", method=rocstrap.error)
    assert "found no" in install("--gfx", "gfx942", "--rocm", "0.1", method=rocstrap.error)
    assert not rocstrap.home.exists()


def test_channels_span_three_generations(rocstrap, server):
    publish(server.root / "c", [*release("10.0.0"), *release("10.1.0rc3")])
    publish(server.root / "b", release("7.14.1", "0.10.0"), "B")
    publish(
        server.root / "a/gfx110X-all", [core("7.12.0"), maths("7.12.0", "gfx110X-all"), plugin("0.9.0", "7.12.0")], "B"
    )
    nightlies = ["10.1.0a20260811", "10.1.0a20260811+bkc.20260814", "7.15.0a20260901"]
    publish(server.root / "n", [one for version in nightlies for one in release(version)])
    url = server.url
    rocstrap.configure(f"channel.stable = {url}b, {url}c/ {url}a/{{family}}\nchannel.rc={url}c\nchannel.nightly={url}n")

    def chosen(*words):
        return rocstrap.json("install", "--gfx", "gfx1100", *words)["rocm"]

    assert chosen() == "10.0.0"
    assert chosen("--channel", "RC") == "10.1.0rc3"
    assert chosen("--channel", "nightly") == "10.1.0a20260811+bkc.20260814"
    assert chosen("--rocm", "7") == "7.14.1"
    assert chosen("--rocm", "7.12") == chosen("--index-url", f"{url}a") == chosen("--index-url", f"{url}a/gfx110X-all/")
    (family,) = [entry for entry in rocstrap.json("list")["environments"] if entry["current"]]
    assert family["gfx"] == ["gfx1100", "gfx1101", "gfx1102", "gfx1103"]


def test_links_are_relative_to_the_page_after_redirects(install, server):
    publish(server.root / "core", release("10.1.0"))
    server.intercept = lambda r: not r.name.startswith("/core/") and r.reply(302, Location=f"/core{r.path}")
    assert all("/core/" in entry["url"] for entry in install("--gfx", "gfx942")["wheels"])


def test_leaves_out_the_igpu_by_name(rocstrap, install, server, root):
    publish(server.root, release("10.1.0", targets=["gfx1036", "gfx1100"]))
    machine(root, "gfx1036", "gfx1100")
    done = install("--dry-run", method=rocstrap)
    assert "leaving out gfx1036 at 0000:03:00.0" in done.stderr
    assert "gfx1100" in done.stdout and "gfx1036" not in done.stdout
    assert not rocstrap.home.exists() and not server.sent


def test_a_lone_refused_gpu_gets_the_override(rocstrap, install, server, root):
    publish(server.root, release("10.1.0", targets=["gfx1100", "gfx1102"]))
    machine(root, "gfx1102")
    assert "HSA_OVERRIDE_GFX_VERSION=11.0.0" in install(method=rocstrap).stderr
    assert install(HSA_OVERRIDE_GFX_VERSION="11.0.0")["gfx"] == ["gfx1100"]


def test_no_gpu_explains_the_choices(rocstrap, install):
    message = install(method=rocstrap.error)
    assert all(word in message for word in ("--gfx", "--backend cpu", "--plugin-only", "gfx942", "MI300"))


def test_pypi_channel_pairs_by_summary(install, server):
    plugins = [plugin("0.12.0", "10.1.0", suffix=False), plugin("0.12.1", "10.4.0", suffix=False)]
    publish(
        server.root / "py", [*plugins, plugin("0.12.2a1", "10.1.0", suffix=False), core("10.4.0")], "json", hashes=True
    )
    publish(server.root, [*release("10.1.0"), *release("10.2.0")])
    assert pair(install("--gfx=gfx942", "--channel=pypi", PIP_INDEX_URL=server.url + "py")) == ("10.1.0", "0.12.0")
    server.ranges = False
    assert pair(install("--gfx=gfx942", "--channel=pypi", "--python-index", server.url + "py")) == ("10.1.0", "0.12.0")


@pytest.mark.parametrize("tool", ["pip", "uv"])
def test_the_users_own_tool_finds_the_python_index(rocstrap, server, tmp_path, tool):
    files = {"xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so": (BUILD / "tests/fake_plugin.so").read_bytes()}
    publish(server.root, [wheel("xla-cpu-pjrt", "0.0.1", files, "py3-none-manylinux_2_17_x86_64")])
    write(tmp_path, {f"bin/{tool}": f"-> {Path(sys.executable).parent / tool}", "bin/python": f"-> {sys.executable}"})
    write(tmp_path, {".config/pip/pip.conf": f"[global]\nindex-url={server.url}\n"})
    rocstrap.env |= {"PATH": tmp_path / "bin", "UV_DEFAULT_INDEX": server.url}
    first = rocstrap.json("install", "--backend", "cpu", "--lock", "cpu.lock")
    assert rocstrap.json("install", "--lock", "cpu.lock", ROCSTRAP_HOME=tmp_path / "other")["id"] == first["id"]
    assert rocstrap.json("devices")["platform"] == "fake"
    assert "--python-index" in rocstrap.error("install", "--backend", "cpu", PATH="/nonexistent")


@pytest.mark.parametrize("named_by", ["flag", "variable", "folder"])
@pytest.mark.parametrize("choice", ["--backend=cpu", "--plugin-only --channel=pypi --rocm=10"])
def test_a_lock_that_pip_filled_needs_no_pip_once_the_index_is_named(rocstrap, server, root, choice, named_by):
    files = {"xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so": (BUILD / "tests/fake_plugin.so").read_bytes()}
    cpu = wheel("xla-cpu-pjrt", "0.0.1", files, "py3-none-manylinux_2_17_x86_64")
    publish(server.root, [cpu, plugin("0.12.0", "10.1.0", suffix=False)])
    first = rocstrap.json("install", *choice.split(), "--lock=lock", "--python-index", server.url)
    lock = json.loads((rocstrap.directory / "lock").read_text())
    (pinned,) = lock["wheels"]
    pinned["url"] = f"pip:{pinned['name']}=={pinned['version']}"
    write(rocstrap.directory, {"lock": json.dumps(lock)})
    rocstrap.env |= {"PATH": "/nonexistent", "ROCSTRAP_HOME": rocstrap.directory / "other"}
    again = "install", "--lock=lock", "--sysroot", root
    assert "PIP_INDEX_URL" in rocstrap.error(*again)
    flags = ["--python-index", server.url] if named_by == "flag" else []
    variable = {"variable": server.url, "folder": server.root}.get(named_by)
    server.requests.clear()
    assert rocstrap.json(*again, *flags, PIP_INDEX_URL=variable)["id"] == first["id"]
    assert "/" not in [name for name, _, _ in server.requests]


def test_a_python_without_pip_counts_as_no_pip(rocstrap, tmp_path):
    """Debian's python3 comes that way. Without `site`, this one cannot find its pip either."""
    write(tmp_path, {"bin/python3": f'#!/bin/sh\nexec {sys.executable} -S "$@"\n'})
    said = rocstrap("install", "--backend", "cpu", PATH=tmp_path / "bin", status=1).stderr
    assert "install pip or uv" in said
    assert "fetching" not in said


def test_the_wheel_turns_to_the_pip_of_its_own_environment(rocstrap, server, tmp_path):
    """That environment is not activated, so nothing of it is on PATH."""
    files = {"xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so": (BUILD / "tests/fake_plugin.so").read_bytes()}
    publish(server.root, [wheel("xla-cpu-pjrt", "0.0.1", files, "py3-none-manylinux_2_17_x86_64")])
    write(tmp_path, {".config/pip/pip.conf": f"[global]\nindex-url={server.url}\n"})
    write(tmp_path, {"my env/bin/python3": f'#!/bin/sh\nexec {sys.executable} "$@"\n'})
    native = tmp_path / "my env/lib/python3.11/site-packages/rocstrap/_native"
    native.mkdir(parents=True)
    shutil.copy(BUILD / "rocstrap", native)
    shutil.copy(BUILD / "rocstrap-helper", native)
    rocstrap.program = native / "rocstrap"
    assert "CPU backend" in rocstrap("install", "--backend", "cpu", PATH="/nonexistent").stdout


def test_classic_plugins(rocstrap, server, root):
    tags = [f"py3-none-{tag}_x86_64" for tag in ("linux", "manylinux2014", "manylinux_2_28")]
    publish(
        server.root / "rocm-rel-7.1",
        [plugin("0.7.1", "7.1.0", suffix=False, tag=tag, summary="-") for tag in tags],
        "flat",
    )
    publish(server.root / "rocm-rel-7.2.1", [plugin("0.8.2", "7.2.1")], "flat")
    rocstrap.configure(f"channel.classic={server.url}")
    words = "install", "--plugin-only", "--sysroot", root, "--rocm"
    assert "manylinux_2_28" in rocstrap.json(*words, "7.1.0")["wheels"][0]["url"]
    write(
        server.root, {"index.html": '<a href="../">..</a><a href="rocm-rel-7.1/">a</a><a href="rocm-rel-7.2.1/">b</a>'}
    )
    assert pair(rocstrap.json(*words, "7.2")) == ("7.2.1", "0.8.2")


def test_a_lone_plugin_fits_the_system_rocm(rocstrap, install, server, root):
    hip = ("libamdhip64.so.7",)
    candidates = [
        plugin("0.12.0", "7.14.0", suffix=False, needs=hip),
        plugin("0.10.2", "7.2.0", suffix=False, needs=(*hip, "librocm_smi64.so.1"), summary="(ROCm:unknown)"),
        plugin("0.9.1", "7.2.0", suffix=False, needs=hip, summary="(ROCm: Legacy ROCm 7.2.0)"),
        plugin("0.12.0", "10.1.0", needs=hip),
    ]
    publish(server.root, candidates)
    assert "found no ROCm" in install("--plugin-only", method=rocstrap).stderr
    assert pair(install("--plugin-only")) == ("10.1.0", "0.12.0")
    write(root, amd_root("opt/rocm-7.2.0"))
    assert install("--plugin-only")["jax"] == "0.9.1"
    assert [e["system_rocm"] for e in rocstrap.json("list")["environments"] if e["current"]] == ["/opt/rocm-7.2.0"]
    message = install("--plugin-only", "--jax", "0.10", method=rocstrap.error)
    assert "librocm_smi64.so.1 is missing" in message and "full install" in message
    write(root, libraries("opt/old/lib", "libamdhip64.so.5.7.1"))
    assert "full install" in install("--plugin-only", method=rocstrap.error, ROCM_PATH="/opt/old")


def test_an_environment_that_cannot_load_is_not_made_current(rocstrap, install, server):
    broken = plugin("0.9.1", "10.2.0", needs=("libamdhip64.so.7", "librocm_sysdeps_hwloc.so.5", "libpciaccess_x.so.0"))
    publish(server.root, [*release("10.1.0"), *release("10.2.0", jax=None), broken])
    good = install("--gfx=gfx942", "--rocm=10.1")
    message = install("--gfx=gfx942", method=rocstrap.error)
    assert "librocm_sysdeps_hwloc.so.5 is missing" in message and "libpciaccess_x.so.0 is missing" in message
    assert [e["id"] for e in rocstrap.json("list")["environments"] if e["current"]] == [good["id"]]


def test_use_remove_and_gc(rocstrap, install, server):
    publish(server.root, release("10.1.0"))
    first = install("--gfx=gfx942")
    server.sent = 0
    second = install("--gfx=gfx1100")
    assert server.sent == len(device("10.1.0", "gfx1100")[1])
    assert os.path.samefile(first["plugin"], second["plugin"])
    assert rocstrap.json("use", "-")["id"] == first["id"]
    assert rocstrap.json("use", second["id"][:7].upper())["id"] == second["id"]
    assert first["id"] in rocstrap.error("use", "../envs")
    assert rocstrap.json("gc")["wheels"] == 0
    rocstrap("remove", first["id"])
    assert "no previous" in rocstrap.error("use", "-")
    assert rocstrap.json("gc")["wheels"] == 1
    rocstrap("verify")
    rocstrap("remove", second["id"])
    assert rocstrap.json("gc")["wheels"] == 4 and rocstrap.json("list") == {"environments": []}


def test_lock_pins_and_upgrade_moves(rocstrap, install, server, tmp_path):
    publish(server.root, release("10.1.0"))
    first = install("--gfx=gfx942", "--lock", "a.lock")
    text = (tmp_path / "a.lock").read_text()
    assert text == json.dumps(json.loads(text), indent=2, sort_keys=True) + "\n"
    publish(server.root, release("10.2.0"))
    server.requests.clear()
    assert install("--lock", "a.lock") == {**first, "existed": True}
    (tmp_path / "b.lock").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n\r\n").encode())
    assert "differs" in install("--lock", "b.lock", "--gfx=gfx1100", method=rocstrap).stderr
    assert not server.requests
    assert install("--lock", "a.lock", ROCSTRAP_HOME=tmp_path / "other")["id"] == first["id"]
    assert (
        install("--lock", "a.lock", "--upgrade")["rocm"]
        == json.loads((tmp_path / "a.lock").read_text())["rocm"]
        == "10.2.0"
    )
    for content, expected in (
        (text[:99], "not valid JSON"),
        (text.replace('"version": 1', '"version": 2'), "Upgrade"),
        ("{}", "not a rocstrap lock"),
    ):
        (tmp_path / "b.lock").write_text(content)
        assert expected in install("--lock", "b.lock", method=rocstrap.error)
        assert (tmp_path / "b.lock").read_text() == content


def test_config_as_people_save_it(rocstrap, server, tmp_path):
    publish(server.root, [*release("10.1.0"), *release("10.2.0")])
    lines = [
        "\ufeff# mine",
        "",
        f' Index_URL = "{server.url}" ',
        "gfx = gfx942, GFX1100",
        "rocm=10.1 # for now",
        "chanel=rc",
    ]
    write(tmp_path, {".config/rocstrap.conf": "\r\n".join(lines)})
    done = rocstrap("install", "--dry-run", "--json")
    assert json.loads(done.stdout)["gfx"] == ["gfx942", "gfx1100"] and "did you mean 'channel'" in done.stderr
    assert json.loads(done.stdout)["rocm"] == "10.1.0"
    assert rocstrap.json("install", "--dry-run", "--rocm", "10.2")["rocm"] == "10.2.0"
    write(tmp_path, {".config/rocstrap.conf": "gfx gfx942"})
    assert "rocstrap.conf: line 1" in rocstrap.error("install")


def test_progress_only_on_a_terminal(rocstrap, server):
    publish(server.root, release("10.1.0", extra={"_rocm_sdk_core/big": random.Random(1).randbytes(3 << 20)}))
    server.rate = 3e6
    leader, follower = pty.openpty()
    words = [rocstrap.program, "install", "--gfx=gfx942", "--no-sync", "--index-url", server.url]
    subprocess.run(words, env=rocstrap.env, stderr=follower, stdout=subprocess.DEVNULL, check=True)
    shown = os.read(leader, 1 << 16).decode()
    assert "B/s" in shown and "s left" in shown
    assert "B/s" not in rocstrap(*words[1:], ROCSTRAP_HOME="other").stderr


def test_version_order_is_that_of_the_reference_library():
    dice = random.Random(440)
    pieces = [
        ["", "", "v", "1!"],
        ["0", "1", "7.9", "7.14.0", "10.0", "10.0.0"],
        ["", "", "a1", "a20260811", "rc0", "-RC.2", "b", "pre1", "c"],
    ]
    pieces += [
        ["", "", ".post1", "-2", "_rev3", "post"],
        ["", "", ".dev0", "dev7"],
        ["", "", "+rocm7.14", "+rocm10.2", "+1.02", "+a-b", "+", "x"],
    ]
    pairs = [["".join(map(dice.choice, pieces)) for _ in "ab"] for _ in range(20000)]

    def expected(a, b):
        try:
            return str((Version(a) > Version(b)) - (Version(a) < Version(b)))
        except InvalidVersion:
            return "invalid"

    text = "".join(f"{a}\n{b}\n" for a, b in pairs)
    answers = subprocess.run(
        [BUILD / "tests/peek"], input=text, text=True, capture_output=True, check=True
    ).stdout.split()
    assert [(a, b) for (a, b), answer in zip(pairs, answers, strict=True) if answer != expected(a, b)] == []


def test_a_mirror_of_a_mirror_and_the_line_that_it_suggests(rocstrap, tmp_path):
    publish(tmp_path / "index", release("10.1.0"))
    rocstrap("install", "--gfx=gfx942", "--lock=lock", "--index-url=index")
    (tmp_path / "index").rename(tmp_path / "moved")
    for name, selection in (("first one", "--lock=lock"), ("second", "--gfx=gfx942")):
        suggested = rocstrap("mirror", name, selection, "--index-url=moved", "--offline").stdout.splitlines()[-1]
        assert "gfx942" in rocstrap(*shlex.split(suggested)[1:], ROCSTRAP_HOME=tmp_path / f"{name} home").stdout
