"""The library's tasks, under sanitizers."""

import subprocess

import pytest
from support import ROOT
from support.hosts import LIBRARY

# ThreadSanitizer sees a lock that is made of atomics, as that of scratch.c is, only in code that it has compiled.
SOURCES = ["tests/unit/task_test.c", "src/pjrt/task.c", "src/base/worker.c", "src/base/scratch.c"]


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_tasks_neither_leak_nor_race(rocstrap, tmp_path, sanitizer):
    plain_build = LIBRARY.parent
    flags = ["-g", f"-fsanitize={sanitizer}", "-D_GNU_SOURCE", "-Iinclude", "-Isrc"]
    subprocess.run(["cc", *flags, *SOURCES, plain_build / "libcore.a", "-o", tmp_path / "tasks"], cwd=ROOT, check=True)
    # Older runtimes of the sanitizers cannot cope with today's address randomisation.
    words = ["setarch", "-R", tmp_path / "tasks", plain_build / "tests/fake_plugin.so"]
    subprocess.run(words, env=rocstrap.env, check=True)
