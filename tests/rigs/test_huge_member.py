"""A member like the plugin in AMD's 0.7.1 wheel: 1.5 GB, a tenth of that when packed."""

import io
import random
import shutil
import zipfile
from pathlib import Path

from support.wheels import core, publish, release


def blocks():
    noise = random.Random(1)
    return (noise.randbytes(94_000) + bytes(906_000) for _ in range(1500))


def test_it_is_installed_and_exported_in_flat_memory(rocstrap, server):
    name, data = core("10.1.0")
    packed = io.BytesIO(data)
    with (
        zipfile.ZipFile(packed, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("_rocm_sdk_core/huge", "w", force_zip64=True) as member,
    ):
        member.writelines(blocks())
    assert 9.5 < 1.5e9 / len(packed.getvalue()) < 10.5
    publish(server.root, [*release("10.1.0")[1:], (name, packed.getvalue())])
    rocstrap.prefix = ["/usr/bin/time", "-f%M"]
    selection = "--gfx=gfx942", "--index-url", server.url
    assert int(rocstrap("install", "--no-sync", *selection).stderr.split()[-1]) < 96 << 10
    exported = rocstrap("export", "julia", "--out=out", "--base-url=https://example.org/", *selection)
    assert int(exported.stderr.split()[-1]) < 128 << 10
    with (Path(rocstrap.json("list")["environments"][0]["prefix"]) / "_rocm_sdk_core/huge").open("rb") as file:
        assert all(file.read(len(block)) == block for block in blocks()) and not file.read(1)
    shutil.rmtree(rocstrap.home)
