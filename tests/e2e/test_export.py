"""`export julia` and `install --venv`, with stand-in wheels. The rigs have real Julia and real JAX."""

import hashlib
import os
import random
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from support import write
from support.binaries import library
from support.wheels import core, plugin, publish, release, wheel


@pytest.fixture
def export(rocstrap, server):
    def run(out, *words, method=rocstrap.json, **variables):
        return method(
            "export julia",
            "--out",
            out,
            "--base-url",
            'https://host/a"b/',
            "--index-url",
            server.url,
            *words,
            **variables,
        )

    return run


def unpack(artifact, directory):
    with tarfile.open(artifact["path"]) as archive:
        assert {(member.mtime, member.uid, member.uname) for member in archive} == {(0, 0, "")}
    directory.mkdir()
    subprocess.run(["tar", "-xf", artifact["path"], "-C", directory], check=True)
    return directory


def test_tarballs_are_reproducible_and_their_hashes_are_gits(rocstrap, export, server, tmp_path):
    extra = {"_rocm_sdk_core/lib.txt": random.Random(1).randbytes(30 << 20), f"_rocm_sdk_core/{'é' * 90}/x": ""}
    publish(server.root, release("10.1.0rc3", extra=extra))
    first = export("a", "--gfx=gfx942,gfx1100")
    rocstrap.prefix = ["taskset", "-c", "0", "sh", "-c", 'umask 077; exec "$@"', "sh"]
    export("b", "--gfx=gfx1100,gfx942", ROCSTRAP_HOME=tmp_path / "other", TZ="Asia/Tokyo")
    subprocess.run(["diff", "-r", tmp_path / "a", tmp_path / "b"], check=True)
    assert first["version"] == "10.1.90000003"
    artifact = first["artifacts"][0]
    tree = unpack(artifact, tmp_path / "tree")
    for (
        name
    ) in "lib/libamdhip64.so lib/librocblas.so amdgcn/bitcode/ocml.bc llvm/bin/ld.lld share/doc/hip/LICENSE".split():
        assert (tree / name).resolve().is_relative_to(tree) and (tree / name).exists()
    assert os.listdir(tree / ".kpack") == ["blas_lib_gfx942.kpack"] and list(tree.glob("jax_plugins/*/*.so"))
    script = "git init -q . && git add -Af . && git write-tree"
    assert (
        subprocess.run(script, shell=True, cwd=tree, text=True, capture_output=True).stdout.strip()
        == artifact["tree_hash"]
    )
    assert hashlib.sha256(Path(artifact["path"]).read_bytes()).hexdigest() == artifact["sha256"]
    assert "a\\u0022b/ROCmXLA" in (tmp_path / "a/ROCmXLA/Artifacts.toml").read_text()


def test_hsa_alone(export, server, tmp_path):
    files = {
        "libhsa-runtime64.so.1": library(
            "libhsa-runtime64.so.1", ("librocm_sysdeps_drm.so.2",), rpath="$ORIGIN/rocm_sysdeps/lib"
        )
    }
    publish(server.root, [core("10.1.0", {f"_rocm_sdk_core/lib/{name}": content for name, content in files.items()})])
    one, other = export("out", "--gfx=gfx942,gfx1100", "--components", "hsa")["artifacts"]
    tree = unpack(one, tmp_path / "tree")
    assert one["path"] == other["path"] and (tree / "lib/libhsa-runtime64.so").exists()
    assert {p.name for p in tree.glob("_rocm_sdk_core/**/*") if p.is_file()} == {
        *files,
        "librocm_sysdeps_drm.so.2",
        "LICENSE",
    }


def test_windows(rocstrap, export, server, tmp_path):
    parts = {
        "core": "core/bin/amdhip64_7.dll",
        "libraries": "libraries/bin/rocblas.dll",
        "device-gfx1100": "libraries/.kpack/k",
    }
    windows = [
        wheel(f"rocm-sdk-{part}", "10.1.0", {f"_rocm_sdk_{path}": "MZ"}, "py3-none-win_amd64")
        for part, path in parts.items()
    ]
    publish(server.root, [*windows, *release("10.1.0")])
    _, artifact = export("out", "--gfx=gfx1100", "--platform", "Linux, windows")["artifacts"]
    with tarfile.open(artifact["path"]) as archive:
        assert archive.getnames() == [".kpack/k", "bin/amdhip64_7.dll", "bin/rocblas.dll"]
    assert 'os = "windows"' in (tmp_path / "out/ROCmXLA/Artifacts.toml").read_text()
    write(tmp_path, {"mine/ROCmXLA/Project.toml": "name = 'x'"})
    assert "not a package that rocstrap wrote" in export("mine", "--gfx=gfx1100", method=rocstrap.error)


def jax_packages(version, rocm, abis):
    kernels = [
        wheel(
            "jax-rocm10-plugin",
            f"{version}+rocm{rocm}",
            {"jax_rocm10_plugin/__init__.py": ""},
            f"{abi}-{abi}-manylinux_2_27_x86_64",
        )
        for abi in abis
    ]
    return [plugin(version, rocm), *kernels]


@pytest.mark.parametrize("tool", ["pip", "uv"])
def test_venv_gets_the_newest_that_all_four_have(rocstrap, server, tmp_path, tool):
    abi = f"cp{sys.version_info[0]}{sys.version_info[1]}"
    versions = {"0.11.0": [abi], "0.11.1": [abi], "0.11.2": ["cp399"], "0.11.3": [], "0.11.4": [abi]}
    publish(
        server.root,
        [*release("10.1.0", jax=None), *(w for v, abis in versions.items() for w in jax_packages(v, "10.1.0", abis))],
    )
    python_index = [
        wheel(name, version, {f"{name}/__init__.py": ""}, "py3-none-any")
        for name in ("jax", "jaxlib")
        for version in versions
    ]
    publish(server.root / "py", python_index[:-1])
    venv = tmp_path / "my venv"
    subprocess.run([sys.executable, "-m", "venv", venv, *(["--without-pip"] if tool == "uv" else [])], check=True)
    write(tmp_path, {"bin/uv": f"-> {Path(sys.executable).parent / 'uv'}"})
    rocstrap.env["PATH"] += f":{tmp_path}/bin"
    server.absent = 404
    words = (
        "install",
        "--gfx=gfx942",
        "--no-sync",
        "--venv",
        "my venv/",
        "--index-url",
        server.url,
        "--python-index",
        server.url + "py",
    )
    (site,) = venv.glob("lib/python*/site-packages")
    assert "does not support Python" in rocstrap.error(*words, "--jax", "0.11.2") and not list(site.glob("jax*"))
    older = rocstrap.json(*words, "--jax", "0.11.0")
    result = rocstrap.json(*words)
    assert result["jax"] == "0.11.1" and len(list(site.glob("jax*-0.11.1*.dist-info"))) == 4
    assert (site / "jax_plugins/xla_rocm10/xla_rocm_plugin.so").resolve() == Path(result["plugin"])
    assert (site / "_rocm_sdk_core").resolve().parent == Path(result["prefix"])
    assert "my venv" in rocstrap.error("remove", result["id"])
    rocstrap("remove", older["id"])
    rocstrap("gc")
    rocstrap("verify")
    assert (site / "rocm/lib/librocblas.so.5").exists()
    shutil.rmtree(venv)
    rocstrap("remove", result["id"])
    assert "python3 -m venv" in rocstrap.error(*words)


def test_a_lock_and_a_mirror_hold_the_kernels_too(rocstrap, server, tmp_path):
    abi = f"cp{sys.version_info[0]}{sys.version_info[1]}"
    packages = jax_packages("0.11.1", "10.1.0", [abi])
    publish(server.root, [*release("10.1.0", jax=None), *packages])
    write(tmp_path / "py", dict(wheel(name, "0.11.1", {}, "py3-none-any") for name in ("jax", "jaxlib")))
    write(tmp_path, {"bin/uv": f"-> {Path(sys.executable).parent / 'uv'}"})
    rocstrap.env["PATH"] += f":{tmp_path}/bin"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    words = "install", "--venv=venv", "--lock=lock", "--python-index=py"
    rocstrap(*words, "--gfx=gfx942", "--index-url", server.url)
    assert not list(tmp_path.glob("venv/lib/*/site-packages/*/direct_url.json"))
    rocstrap(*words, "--offline")
    rocstrap("mirror", "mirror", "--lock=lock")
    rocstrap(*words, "--offline", "--index-url=mirror", ROCSTRAP_HOME=tmp_path / "second")
    publish(server.root, [(packages[1][0], packages[1][1] + b"changed")])
    assert "not the file that was promised" in rocstrap.error(*words, ROCSTRAP_HOME=tmp_path / "third")
