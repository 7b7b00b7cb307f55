"""Libraries that hold GPU code, in bundles as clang writes them."""

import ctypes
import random
import struct
import subprocess
import tempfile
import zlib
from pathlib import Path

from support.binaries import library

ZLIB, ZSTD = 0, 1
SIZE_FIELDS = {1: "<I", 2: "<II", 3: "<QQ"}


def plain(*targets, code_size=64):
    ids = [b"host-x86_64-unknown-linux-gnu-", *(f"hipv4-amdgcn-amd-amdhsa--{name}".encode() for name in targets)]
    entries = b"".join(struct.pack("<QQQ", 4096, 0, len(name)) + name for name in ids)
    directory = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(ids)) + entries
    return directory.ljust(4096, b"\0") + random.Random(0).randbytes(code_size)


def with_zstd(data):
    room = ctypes.create_string_buffer(2 * len(data))
    sizes = ctypes.c_size_t(len(room)), ctypes.c_size_t(len(data))
    size = ctypes.CDLL("libzstd.so.1").ZSTD_compress(room, sizes[0], data, sizes[1], 3)
    return room.raw[:size]


def packed(bundle, version=3, method=ZSTD):
    payload = with_zstd(bundle) if method == ZSTD else zlib.compress(bundle)
    fields = SIZE_FIELDS[version]
    total = len(payload) + struct.calcsize(fields) + 16
    sizes = [len(bundle)] if version == 1 else [total, len(bundle)]
    return b"CCOB" + struct.pack("<HH", version, method) + struct.pack(fields, *sizes) + bytes(8) + payload


def holding(bundle, soname=None, **properties):
    """A library() with that bundle."""
    with tempfile.TemporaryDirectory() as name:
        Path(name, "library").write_bytes(library(soname, **properties))
        Path(name, "bundle").write_bytes(bundle)
        subprocess.run(["objcopy", "--add-section", ".hip_fatbin=bundle", "library"], cwd=name, check=True)
        return Path(name, "library").read_bytes()
