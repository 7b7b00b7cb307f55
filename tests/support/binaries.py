"""Tiny shared libraries and bitcode headers."""

import functools
import subprocess
import tempfile
from pathlib import Path


@functools.cache
def library(soname=None, needs=(), runpath=None, rpath=None, defines=(), source=""):
    """`needs` holds names, or name@VERSION to need a symbol version; `defines` holds versions."""
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        symbol = lambda version: "in_" + version.replace(".", "_")  # noqa: E731
        command = ["cc", "-shared", "-fPIC", "-o", directory / "out", "-xc", "-", "-xnone", "-Wl,--no-as-needed"]
        command += [] if source else ["-nostdlib"]
        for index, need in enumerate(needs):
            needed, _, version = need.partition("@")
            (directory / f"{index}.so").write_bytes(library(needed, defines=(version,) if version else ()))
            command.append(directory / f"{index}.so")
            if version:
                source += f"void {symbol(version)}(void); void use{index}(void) {{ {symbol(version)}(); }}\n"
        if defines:
            (directory / "map").write_text("".join(f"{version} {{ {symbol(version)}; }};" for version in defines))
            command.append(f"-Wl,--version-script,{directory / 'map'}")
            source += "".join(f"void {symbol(version)}(void) {{}}\n" for version in defines)
        command += [f"-Wl,-soname,{soname}"] if soname else []
        command += [f"-Wl,--enable-new-dtags,-rpath,{runpath}"] if runpath else []
        command += [f"-Wl,--disable-new-dtags,-rpath,{rpath}"] if rpath else []
        subprocess.run(command, input=source + "int filler;", text=True, check=True)
        return (directory / "out").read_bytes()


def bitcode(producer):
    """The start of a bitcode file, up to the end of its producer's name."""
    letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"
    block = [(1, 2), (13, 8), (5, 4), (0, 18), (5, 32)]
    abbreviation = [(2, 5), (3, 5), (1, 1), (1, 8), (6, 4), (8, 4)]
    record = [(4, 5), (len(producer), 6), *((letters.index(letter), 6) for letter in producer)]
    bits = position = 0
    for value, width in block + abbreviation + record:
        bits |= value << position
        position += width
    return b"BC\xc0\xde" + bits.to_bytes(64, "little")


def libraries(directory, *names):
    """Files for write(): libx.so.1.2.3 comes with its soname link."""
    files = {}
    for name in names:
        stem, _, numbers = name.partition(".so.")
        soname = f"{stem}.so.{numbers.split('.')[0]}"
        files[f"{directory}/{name}"] = library(soname)
        if soname != name:
            files[f"{directory}/{soname}"] = f"-> {name}"
    return files


def llvm(root, version, resources=None):
    resources = resources or f"{root}/lib/clang/{version}"
    tools = {f"{root}/bin/clang": "#!/bin/sh\n", f"{root}/bin/lld": "#!/bin/sh\n", f"{root}/bin/ld.lld": "-> lld"}
    return {**tools, f"{resources}/include/stddef.h": ""}


def device_libraries(directory, version, targets=("90a", "942", "1030", "1100")):
    names = ["ocml", "ockl", *(f"oclc_isa_version_{target}" for target in targets)]
    return {f"{directory}/{name}.bc": bitcode(f"LLVM{version}") for name in names}


def amd_root(root, release="7.2.0", hip="7.2.70200", llvm_version=20):
    """A ROCm shaped like AMD's 6.x and 7.x."""
    return {
        **libraries(f"{root}/lib", f"libamdhip64.so.{hip}", "libhsa-runtime64.so.1", "librocblas.so.5"),
        **llvm(f"{root}/lib/llvm", llvm_version),
        **device_libraries(f"{root}/amdgcn/bitcode", f"{llvm_version}.0.0git"),
        f"{root}/llvm": "-> lib/llvm",
        f"{root}/.info/version": f"{release}-43\n",
    }
