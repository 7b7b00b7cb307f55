"""The installer against bad networks, bad archives, kills and full disks."""

import base64
import hashlib
import io
import json
import os
import random
import signal
import struct
import subprocess
import sys
import tarfile
import time
import zipfile
from pathlib import Path

import pytest
from support import write
from support.binaries import library
from support.server import Server
from support.wheels import core, plugin, publish, release, wheel

SIZE = 9 << 20


def payload(seed, files=300):
    dice = random.Random(seed)
    small = {f"_rocm_sdk_core/data/{n // 50}/{n}": dice.randbytes(3000) for n in range(files)}
    return {"_rocm_sdk_core/big": dice.randbytes(SIZE), **small}


def assert_whole(prefix, files):
    assert all((Path(prefix) / name).read_bytes() == content for name, content in files.items())


def current(rocstrap):
    return next((entry for entry in rocstrap.json("list")["environments"] if entry["current"]), None)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def words(server):
    publish(server.root, release("10.1.0", extra=payload(1)))
    return "install", "--gfx=gfx942", "--no-sync", "--index-url", server.url


@pytest.mark.parametrize(
    "settings",
    [{}, {"cut_after": 300_000}, {"ranges": False}, {"ranges": False, "lengths": False}, {"validators": False}],
    ids=str,
)
def test_every_byte_is_fetched_once(rocstrap, server, words, settings):
    vars(server).update(settings)
    result = rocstrap.json(*words)
    assert_whole(result["prefix"], payload(1))
    assert server.sent == sum(entry["size"] for entry in result["wheels"])
    assert not [*(rocstrap.home / "downloads").iterdir(), *(rocstrap.home / "tmp").iterdir()]


def test_no_range_cut_once_and_cut_always(rocstrap, server, words):
    server.ranges, server.cut_after = False, 2 << 20
    message = rocstrap.error(*words)
    assert "no Range support" in message and "network" in message and current(rocstrap) is None
    server.intercept = lambda _: setattr(server, "cut_after", server.cut_after + (1 << 20))
    assert_whole(rocstrap.json(*words)["prefix"], payload(1))


@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_is_honoured(rocstrap, server, words, status):
    times = []

    def refuse_twice(request):
        if "rocm_sdk_core" in request.name:
            times.append(time.monotonic())
            return len(times) <= 2 and request.reply(status, Retry_After=1)

    server.intercept = refuse_twice
    rocstrap(*words)
    assert times[1] - times[0] >= 1 and times[2] - times[1] >= 1


def test_503_for_ever_and_a_stall_end(rocstrap, server, words):
    server.intercept = lambda request: request.is_file and request.reply(503)
    assert "HTTP 503" in rocstrap.error(*words)
    server.intercept = lambda request: "rocm_sdk_core" in request.name and (time.sleep(30) or True)
    assert "stalled for 1 seconds" in rocstrap.error(*words, "--timeout", "1")


@pytest.mark.parametrize("validators", [True, False])
def test_a_file_that_changes_between_ranges(rocstrap, server, words, validators):
    name, content = core("10.1.0", payload(2))
    seen = []

    def swap(request):
        if request.name.endswith(name):
            seen.append(request)
            if len(seen) == 2:
                publish(server.root, [(name, content)])

    server.validators, server.intercept = validators, swap
    result = rocstrap.json(*words, "--connections", "1")
    assert hashlib.sha256(content).hexdigest() in {entry["sha256"] for entry in result["wheels"]}
    assert_whole(result["prefix"], payload(2))


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_downloads_resume_across_runs_and_gc_spares_them(rocstrap, server, words, stop):
    server.rate = 2e6
    running = rocstrap.start(*words, "--connections", "2")
    wait_until(lambda: server.sent > SIZE / 4)
    assert rocstrap.json("gc")["freed_bytes"] == 0
    wait_until(lambda: server.sent > SIZE * 0.7)
    running.send_signal(stop)
    assert running.wait(10) == -stop and current(rocstrap) is None
    # As a power cut might: the state file promises bytes that never reached the disk.
    with max((rocstrap.home / "downloads").glob("*.part"), key=os.path.getsize).open("r+b") as part:
        part.write(bytes(100))
    time.sleep(0.3)
    server.rate, server.sent = None, 0
    assert_whole(rocstrap.json(*words)["prefix"], payload(1))
    assert server.sent < SIZE * 0.85


@pytest.mark.parametrize("source", ["index", "lock"])
def test_a_wrong_hash_shows_both_and_publishes_nothing(rocstrap, server, words, tmp_path, source):
    rocstrap(*words, "--lock", "a.lock", ROCSTRAP_HOME=tmp_path / "other")
    publish(server.root, [], hashes=True)
    name, evil = core("10.1.0", payload(2))
    path = server.root / "rocm-sdk-core" / name
    promised = hashlib.sha256(path.read_bytes()).hexdigest()
    path.write_bytes(evil)
    message = rocstrap.error(*words, *(["--lock", "a.lock"] if source == "lock" else []))
    assert promised in message and hashlib.sha256(evil).hexdigest() in message
    assert not list(rocstrap.home.glob("**/_rocm_sdk_core")) and not list((rocstrap.home / "downloads").iterdir())


def test_an_expired_nightly_says_so(rocstrap, server, tmp_path):
    publish(server.root, release("10.1.0a20260811"))
    rocstrap("install", "--gfx=gfx942", "--index-url", server.url, "--lock", "a.lock", ROCSTRAP_HOME=tmp_path / "other")
    server.intercept = lambda request: request.reply(404)
    assert "nightly has expired" in rocstrap.error("install", "--lock", "a.lock")


def test_kill_at_any_point_leaves_old_or_new(rocstrap, server, words, tmp_path):
    publish(server.root, release("10.2.0", extra=payload(2)))
    began = time.monotonic()
    rocstrap(*words, ROCSTRAP_HOME=tmp_path / "timing")
    span, dice, killed = time.monotonic() - began, random.Random(9), 0
    old = rocstrap.json(*words, "--rocm", "10.1")
    for _ in range(40):
        running = rocstrap.start(*words)
        delay = dice.uniform(0, span * 1.1)
        time.sleep(delay)
        running.kill()
        if running.wait() != 0:
            killed += 1
        else:
            # The run that was timed may have been a slow one.
            span = min(span, delay)
        for entry in rocstrap.json("list")["environments"]:
            assert_whole(entry["prefix"], payload(1 if entry["id"] == old["id"] else 2))
        assert current(rocstrap)
        new = rocstrap.json(*words)
        rocstrap("verify")
        assert not list((rocstrap.home / "tmp").iterdir())
        rocstrap("use", old["id"])
        rocstrap("remove", new["id"])
        rocstrap("gc")
    assert killed >= 10


def test_many_installs_at_once(rocstrap, server, words):
    publish(server.root, release("10.2.0", extra=payload(2)))
    runs = [rocstrap.start(*words, "--json", "--rocm", f"10.{1 + n % 2}") for n in range(6)]
    while any(run.poll() is None for run in runs):
        rocstrap("gc")
    results = [json.loads(run.communicate()[0]) for run in runs]
    for n, result in enumerate(results):
        assert_whole(result["prefix"], payload(1 + n % 2))
    assert server.sent == sum(entry["size"] for result in results[:2] for entry in result["wheels"])


def test_a_full_disk_keeps_the_old_environment(rocstrap, server, words):
    """Room is checked first; a limit on inodes, which no such check sees, fails in the middle."""
    publish(server.root, release("10.2.0", extra=payload(2)))
    script = """set -e
        mount -t tmpfs -o size=80m none "$ROCSTRAP_HOME"; "$@" --rocm 10.1
        for limit in size=15m size=24m nr_inodes=1000 nr_inodes=1150; do
            mount --options-mode=ignore -o remount,size=80m,$limit "$ROCSTRAP_HOME"
            if "$@"; then exit 7; fi
            "$1" verify; "$1" list | grep '^[*].*10.1.0'
        done
        mount --options-mode=ignore -o remount,size=80m,nr_inodes=9000 "$ROCSTRAP_HOME"; "$@"; "$1" verify"""
    rocstrap.home.mkdir()
    rocstrap.prefix = ["unshare", "-Urm", "sh", "-c", script, "sh"]
    done = rocstrap(*words)
    for_download, for_unpacking, *for_inodes = [line for line in done.stderr.splitlines() if line.startswith("error:")]
    # The first bytes are on their way while the room for them is counted, so either may tell first.
    assert "space" in for_download
    assert "not enough free space" in for_unpacking
    assert ["No space left on device" in line for line in for_inodes] == [True, True]


def test_a_read_only_home_still_serves(rocstrap, words):
    rocstrap(*words)
    script = 'mount --bind -o ro "$ROCSTRAP_HOME" "$ROCSTRAP_HOME" && exec "$@"'
    rocstrap.prefix = ["unshare", "-Urm", "sh", "-c", script, "sh"]
    assert rocstrap("exec", "--", "printenv", "ROCM_PATH").stdout.strip() == rocstrap.json("env")["set"]["ROCM_PATH"]
    assert "GetPjrtApi" in rocstrap.error("devices")
    rocstrap("verify")
    assert "ROCSTRAP_HOME" in rocstrap.error(*words)


@pytest.mark.parametrize("verified", [True, False])
def test_verify_names_damage_and_install_repairs_it(rocstrap, words, verified):
    prefix = Path(rocstrap.json(*words, "--lock", "a.lock")["prefix"])
    edited = prefix / "_rocm_sdk_core/data/0/1"
    time.sleep(0.02)
    edited.chmod(0o644)
    edited.write_bytes(bytes(3000))
    (prefix / "_rocm_sdk_core/data/0/2").unlink()
    if verified:
        assert (
            rocstrap("verify", status=1).stdout
            == "changed: _rocm_sdk_core/data/0/1\nmissing: _rocm_sdk_core/data/0/2\n"
        )
        assert_whole(rocstrap.json(*words, "--lock", "a.lock")["prefix"], payload(1))
    else:
        assert_whole(rocstrap.json(*words, "--gfx=gfx1100")["prefix"], payload(1))
        assert_whole(rocstrap.json(*words)["prefix"], payload(1))
    rocstrap("verify")


def test_a_wrong_record_shows_in_verify(rocstrap, server, words):
    publish(server.root, [core("10.1.0", {"_rocm_sdk_core/x": b"real"}, record={"_rocm_sdk_core/x": b"fake"})])
    rocstrap(*words)
    assert rocstrap.json("verify", status=1)["problems"] == [{"path": "_rocm_sdk_core/x", "problem": "changed"}]


def with_member(name, mode=0o100644, content=b"x"):
    filename, data = core("10.1.0")
    buffer = io.BytesIO(data)
    with zipfile.ZipFile(buffer, "a") as archive:
        info = zipfile.ZipInfo(name)
        info.external_attr = mode << 16
        archive.writestr(info, content, zipfile.ZIP_DEFLATED)
    return filename, bytearray(buffer.getvalue())


def patched(field, value):
    filename, data = with_member("bomb", content=bytes(1 << 20))
    struct.pack_into("<I", data, data.rindex(b"PK\1\2") + field, value)
    return filename, data


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: with_member("../../../../../escape"), "outside the tree"),
        (lambda: with_member("/tmp/escape"), "outside the tree"),
        (lambda: with_member("a/" * 65 + "deep"), "outside the tree"),
        (lambda: with_member("link", 0o120777, b"/etc"), "symbolic link"),
        (lambda: patched(24, 10), "past its declared size"),
        (lambda: patched(16, 1), "CRC"),
        (lambda: patched(42, 0), "overlaps"),
        (lambda: (core("10.1.0")[0], b"<html>Log in</html>"), "not a zip file"),
    ],
)
def test_bad_archives_are_refused(rocstrap, server, words, tmp_path, make, expected):
    publish(server.root, [make()])
    assert expected in rocstrap.error(*words)
    assert current(rocstrap) is None and not list(tmp_path.glob("**/escape"))


def test_stored_and_zip64_members(rocstrap, server, words, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 1000)
    made = core("10.1.0", payload(3), method=zipfile.ZIP_STORED)
    assert b"PK\6\6" in made[1][-200:]
    publish(server.root, [made])
    assert_whole(rocstrap.json(*words)["prefix"], payload(3))


def tar(members, mode="w"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            if isinstance(content, str):
                info.type, info.linkname = tarfile.SYMTYPE, content
            info.size = 0 if isinstance(content, str) else len(content)
            archive.addfile(info, io.BytesIO(content) if info.size else None)
    return buffer.getvalue()


@pytest.mark.parametrize(("suffix", "mode"), [("", "w"), (".xz", "w:xz")])
def test_devel_expands_with_its_links(rocstrap, server, words, suffix, mode):
    members = {
        "_rocm_sdk_devel/include/rocblas/é.h": b"h",
        "_rocm_sdk_devel/lib/librocblas.so": "../../_rocm_sdk_libraries/lib/librocblas.so.5",
    }
    publish(
        server.root, [wheel("rocm-sdk-devel", "10.1.0", {f"rocm_sdk_devel/_devel.tar{suffix}": tar(members, mode)})]
    )
    prefix = Path(rocstrap.json(*words, "--devel")["prefix"])
    assert (prefix / "_rocm_sdk_devel/lib/librocblas.so").read_bytes() == library("librocblas.so.5")
    assert (prefix / "_rocm_sdk_devel/.kpack/blas_lib_gfx942.kpack").read_text() == "KPAK"
    assert (prefix / "rocm/include/rocblas/é.h").exists() and not list(prefix.glob("rocm_sdk_devel/_devel*"))
    rocstrap("verify")
    (prefix / "_rocm_sdk_devel/lib/librocblas.so").unlink()
    assert "librocblas.so" in rocstrap("verify", status=1).stdout


@pytest.mark.parametrize(
    "members",
    [
        {"../escape": b"x"},
        {"d/l": "/tmp"},
        {"d/l": "../../x"},
        {"d/l": "..", "d/l/escape": b"x"},
        {"d/l": "..", "d/m": "l/../x"},
    ],
    ids=str,
)
def test_bad_tars_are_refused(rocstrap, server, words, tmp_path, members):
    publish(server.root, [wheel("rocm-sdk-devel", "10.1.0", {"rocm_sdk_devel/_devel.tar": tar(members)})])
    message = rocstrap.error(*words, "--devel")
    assert "the tree" in message or "through the link" in message
    assert not list(tmp_path.glob("**/escape"))


def test_tarballs_and_wheelhouses_are_sources(rocstrap, server, tmp_path):
    name = "therock-dist-linux-gfx94X-dcgpu-10.1.0.tar.gz"
    members = {
        "./lib/libamdhip64.so.7.16": library("libamdhip64.so.7"),
        "./lib/libamdhip64.so.7": "libamdhip64.so.7.16",
    }
    listing = json.dumps([{"name": name.replace("-10", "-tests-10"), "mtime": 1}, {"name": name, "mtime": 1}])
    files = {name: tar(members, "w:gz")}
    write(server.root / "tarball", {**files, "index.html": f"<html><script>const files = {listing};\nshow();</script>"})
    lone = plugin("0.11.2", "10.1.0", needs=("libamdhip64.so.7",))
    publish(server.root / "wheels", [lone])
    rocstrap.configure(f"channel.stable={server.url}wheels")
    remote = rocstrap.json("install", "--gfx=gfx942", "--tarballs", server.url + "tarball/")
    assert (Path(remote["prefix"]) / "rocm/lib/libamdhip64.so").exists()
    rocstrap("verify")
    write(tmp_path / "wheel house", {**files, lone[0]: lone[1]})
    assert rocstrap.json("install", "--gfx=gfx942", "--offline", "--index-url", "wheel house/")["id"] == remote["id"]


def test_mirror_serves_rocstrap_pip_and_uv(rocstrap, server, words, tmp_path):
    first = rocstrap.json(*words, "--lock", "a.lock", ROCSTRAP_HOME=tmp_path / "other")
    rocstrap("mirror", "my mirror", "--gfx=gfx942", "--index-url", server.url)
    rocstrap("mirror", "my mirror", "--gfx=gfx1100", "--index-url", server.url)
    server.requests.clear()
    assert "--offline" in rocstrap.error(*words, "--offline")
    assert rocstrap.json("install", "--offline", "--index-url", "my mirror", "--lock", "a.lock")["id"] == first["id"]
    assert rocstrap.json("install", "--offline", "--index-url", "my mirror", "--gfx=gfx1100")["id"] != first["id"]
    assert rocstrap.json(*words, "--offline")["id"] == first["id"] and not server.requests
    for tool in (["pip", "install"], ["uv", "pip", "install", "--python", sys.executable]):
        target = tmp_path / tool[0]
        packages = [
            "--index-url",
            (tmp_path / "my mirror").as_uri(),
            "--target",
            target,
            "rocm-sdk-core",
            "jax-rocm10-pjrt",
        ]
        subprocess.run([sys.executable, "-m", *tool, *packages], env=rocstrap.env, check=True, capture_output=True)
        assert_whole(target, payload(1))


@pytest.mark.parametrize("how", ["url", "netrc"])
def test_credentials_reach_no_log_lock_or_other_host(rocstrap, server, words, tmp_path, how):
    login = "Basic " + base64.b64encode(b"me:s3cret@1").decode()
    with Server(server.root) as storage:
        elsewhere = storage.url.replace("127.0.0.1", "localhost")

        def guard(request):
            if request.headers["Authorization"] != login:
                return request.reply(401, WWW_Authenticate='Basic realm="x"')
            return request.is_file and request.reply(302, Location=elsewhere + request.path[1:])

        server.intercept = guard
        assert "netrc" in rocstrap.error(*words)
        assert "wr0ng" not in rocstrap.error(*words[:-1], server.url.replace("//", "//me:wr0ng@"))
        if how == "netrc":
            write(tmp_path, {".netrc": "machine 127.0.0.1 login me password s3cret@1\n"})
        url = server.url.replace("//", "//me:s3cret%401@") if how == "url" else server.url
        done = rocstrap(*words[:-1], url, "--json", "--lock", "a.lock")
    assert storage.requests and not any("Authorization" in headers for _, headers, _ in storage.requests)
    stored = [path.read_bytes() for path in [*rocstrap.home.glob("**/*"), tmp_path / "a.lock"] if path.is_file()]
    assert not any(b"s3cret" in data for data in [*stored, (done.stdout + done.stderr).encode()])


def test_proxy(rocstrap, server, words):
    rocstrap(*words[:-1], "http://localhost:9/", http_proxy=server.url)
    assert {headers["Host"] for _, headers, _ in server.requests} == {"localhost:9"}


def test_private_certificate_authority(rocstrap, server, words, tmp_path):
    pem = tmp_path / "ca.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=t -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    with Server(server.root, pem) as secure:
        assert "SSL_CERT_FILE" in rocstrap.error(*words[:-1], secure.url)
        assert_whole(rocstrap.json(*words[:-1], secure.url, SSL_CERT_FILE=pem)["prefix"], payload(1))


def test_damage_to_the_view_is_found_and_repaired(rocstrap, server):
    words = "install", "--gfx=gfx942", "--index-url", publish(server.root, release("10.1.0"))
    link = Path(rocstrap.json(*words)["prefix"], "rocm/lib/librocblas.so")
    link.unlink()
    assert "rocm/lib/librocblas.so" in rocstrap("verify", status=1).stdout
    rocstrap(*words)
    assert link.exists()


@pytest.mark.parametrize("words", [["--index-url", "me:s3cret@127.0.0.1:9/a"], ["http://me:s3cret@127.0.0.1:9/a"]])
def test_a_mistyped_login_is_not_echoed(rocstrap, words):
    assert "s3cret" not in rocstrap.error("install", "--gfx=gfx942", *words, status=2)
