"""The library's main calls when memory runs out, and from several threads."""

import subprocess

import pytest
from support import BUILD, ROOT, write
from support.binaries import amd_root
from support.machines import machine
from support.wheels import publish, release


@pytest.fixture
def tour(rocstrap, root, tmp_path):
    write(machine(root, "gfx942", "gfx1036", "gfx1100"), amd_root("opt/rocm"))
    rocstrap("install", "--gfx=gfx942", "--lock=lock", "--index-url", publish(tmp_path / "index", release("10.1.0")))
    env = {**rocstrap.env, "ROCSTRAP_HELPER": BUILD / "rocstrap-helper"}
    env["LSAN_OPTIONS"] = f"suppressions={ROOT}/tests/xla-leaks.txt"

    def run(*words, plugin):
        done = subprocess.run([*words, root, plugin, "view"], env=env, cwd=tmp_path, text=True, capture_output=True)
        assert done.returncode == 0, "\n".join(line for line in done.stderr.splitlines() if "cpu_device" not in line)
        return done.stdout

    return run


def test_each_allocation_may_fail(tour, cpu_plugin):
    counts = dict(line.split() for line in tour(BUILD / "tests/allocation_test", plugin=cpu_plugin).splitlines())
    assert len(counts) == 6 and min(map(int, counts.values())) > 20


def test_contexts_under_thread_sanitizer(tour, tmp_path):
    layers = ("base", "gpu", "rocm", "store", "pjrt", "doctor")
    sources = [path for layer in layers for path in (ROOT / "src" / layer).glob("*.c")]
    flags = [
        "-g",
        "-fsanitize=thread",
        "-D_GNU_SOURCE",
        f"-I{BUILD}",
        *(f"-I{ROOT}/{d}" for d in ("include", "src", "tests")),
    ]
    subprocess.run(
        [
            "cc",
            *flags,
            *sources,
            *(f"{ROOT}/tests/unit/{name}.c" for name in ("tour", "threads_test")),
            "-o",
            tmp_path / "threads",
        ],
        check=True,
    )
    subprocess.run(
        ["cc", *flags, "-shared", "-fPIC", ROOT / "tests/mocks/fake_plugin.c", "-o", tmp_path / "fake.so"], check=True
    )
    # Older runtimes of the sanitizer cannot cope with today's address randomisation.
    assert tour("setarch", "-R", "./threads", plugin=tmp_path / "fake.so").count("installed") == 3
