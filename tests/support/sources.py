"""A small source tree with the interface of JAX's build/build.py, and a ROCm that is complete enough to build with."""

import subprocess

from support import write
from support.binaries import amd_root, device_libraries, library

HEADERS = """rocm-core/rocm_version.h hip/hip_version.h miopen/version.h rocblas/internal/rocblas-version.h
    rocrand/rocrand_version.h rocfft/rocfft-version.h hipfft/hipfft-version.h roctracer/roctracer.h
    hipsparse/hipsparse-version.h hipsolver/internal/hipsolver-version.h rocsolver/rocsolver-version.h
    hip/hip_runtime.h hipblas/hipblas.h hipblaslt/hipblaslt.h hipfft/hipfft.h hipsolver/hipsolver.h
    hipsparse/hipsparse.h miopen/miopen.h rccl/rccl.h rocblas/rocblas.h rocsolver/rocsolver.h
    rocprofiler-sdk/rocprofiler.h""".split()
LIBRARIES = "hipblas hipblaslt hipfft hiprand hipsolver hipsparse MIOpen rccl rocblas rocsolver rocprofiler-sdk amd_smi"
TARGETS = "908 90a 942 950 1030 1100 1101 1200 1201".split()

# As upstream's: options pass through a shell, and whatever earlier builds left in Bazel's tree is copied out too.
BUILD_PY = r"""
import argparse, json, os, pathlib, shlex, shutil, sys, zipfile
parser = argparse.ArgumentParser()
parser.add_argument("command", choices=["build"])
for name in "wheels python_version output_path rocm_amdgpu_targets local_xla_path clang_path".split():
    parser.add_argument("--" + name)
for name in "bazel_options", "bazel_startup_options":
    parser.add_argument("--" + name, action="append", default=[])
args = parser.parse_args()
words = shlex.split(" ".join(args.bazel_startup_options + args.bazel_options))
options = dict(word.replace("--repo_env=", "").partition("=")[::2] for word in words)
assert os.path.exists(options["--bazelrc"])
with open("calls", "a") as file:
    print(json.dumps({**vars(args), **options}), file=file)
if os.path.exists("broken"):
    sys.exit("ERROR: compiling failed")
dist = pathlib.Path(options["--output_user_root"], "dist")
dist.mkdir(parents=True, exist_ok=True)
name, files = args.wheels, {}
abi = "cp" + args.python_version.replace(".", "")
tag = "py3-none" if name.endswith(("pjrt", "jax")) else f"{abi}-{abi}"
if "rocm" in args.wheels:
    major = pathlib.Path(options["ROCM_PATH"], ".info/version").read_text().split(".")[0]
    name = args.wheels.replace("-", "_").replace("rocm", "rocm" + major)
    member = f"jax_plugins/xla_rocm{major}/xla_rocm_plugin.so" if "pjrt" in name else f"{name}/_linalg.so"
    files[member] = pathlib.Path("plugin.so").read_bytes()
version, tag = "0.11.1" + options["ML_WHEEL_VERSION_SUFFIX"], tag + "-manylinux_2_27_x86_64"
info = f"{name}-{version}.dist-info"
files[f"{info}/METADATA"] = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
files[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n"
files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
with zipfile.ZipFile(dist / f"{name}-{version}-{tag}.whl", "w") as wheel:
    for path, content in files.items():
        wheel.writestr(zipfile.ZipInfo(path), content)
os.makedirs(args.output_path, exist_ok=True)
for path in dist.glob(f"{name}-*"):
    shutil.copy2(path, args.output_path)
"""


def plugin_library(
    source="void GetPjrtApi(void) {}", needs=("libamdhip64.so.7",), runpath="$ORIGIN/../../rocm/lib:/opt/rocm/lib"
):
    return library(needs=needs, runpath=runpath, source=source)


def git(directory, *words):
    words = ["git", "-C", directory, "-c", "user.name=test", "-c", "user.email=test@example.invalid", *words]
    return subprocess.run(words, text=True, capture_output=True, check=True).stdout.strip()


def jax_checkout(directory, branch="main"):
    files = {
        "build/build.py": BUILD_PY,
        "build/rocm/rocm.bazelrc": "build:rocm_release_wheel --config=rocm_clang_hermetic",
        "jaxlib/plugin_support.py": 'names = ["jax_rocm7_plugin", "jax_rocm60_plugin"]',
        **{f"build/requirements_lock_3_{minor}.txt": "" for minor in (11, 12, 13, "13_ft")},
        "jax/version.py": 'import os\n_version = "0.11.1"\n',
        "third_party/xla/revision.bzl": f'XLA_COMMIT = "{"a" * 40}"\n',
        "plugin.so": plugin_library(),
    }
    write(directory, files)
    for words in (["init", "-b", branch], ["add", "."], ["commit", "-m", "Start"]):
        git(directory, *words)
    return directory


def complete_rocm(prefix, version="7.2.0"):
    """Files for write()."""
    files = {f"include/{name}": "" for name in HEADERS}
    files |= {f"lib/lib{name}.so.1": library(f"lib{name}.so.1") for name in LIBRARIES.split()}
    files |= device_libraries("amdgcn/bitcode", "20.0.0git", TARGETS)
    files |= {f"lib/rocblas/library/Tensile_gfx{target}.dat": "" for target in TARGETS}
    files["bin/hipcc"] = ""
    return {**{f"{prefix}/{name}": content for name, content in files.items()}, **amd_root(prefix, version)}
