"""Builds the mocks of the kernel driver and of the SDK, on which real runtimes and AMD's real plugins run."""

import ctypes
import re
import subprocess
import tempfile
import zipfile
from pathlib import Path

from support import CACHE, ROOT
from support.wheels import device, wheel

MOCKS = ROOT / "tests/mocks"
CONDA_ROCM = CACHE / "rocm"
SYSTEM = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so|ld-linux")
RETURNS_TEXT = re.compile(r"(GetError(String|Name)|_to_string|status_string)$")
MUST_SUCCEED = {"miopenCreateWithStream", "miopenDestroy"}
# hipmock has no graphs, and its kernels take no time.
MOCK_XLA_FLAGS = "--xla_gpu_enable_command_buffer= --xla_gpu_autotune_level=0"


def on_machine(root):
    return [MOCKS / "on-machine", root]


def build_kfdmock(directory):
    flags = ["-O1", "-U_FORTIFY_SOURCE", "-shared", "-fPIC", f"-I{MOCKS}/include"]
    subprocess.run(["cc", *flags, MOCKS / "kfdmock.c", "-o", directory / "kfdmock.so", "-ldl"], check=True)
    subprocess.run(["cc", ROOT / "tests/tools/agents.c", "-o", directory / "agents", "-ldl"], check=True)
    return directory


def imports(plugin):
    """Library, then symbol version, then symbols. Unversioned symbols all go to the first library."""

    def readelf(flag):
        return subprocess.run(["readelf", "-W", flag, plugin], capture_output=True, text=True, check=True).stdout

    needed = [name for name in re.findall(r"NEEDED.*\[(.*)\]", readelf("-d")) if not SYSTEM.match(name)]
    owner = {}
    for block in readelf("-V").partition(".gnu.version_r")[2].split("File: ")[1:]:
        owner.update(dict.fromkeys(re.findall(r"Name: .*Version: (\d+)", block), block.split()[0]))
    host, found = ctypes.CDLL("libstdc++.so.6"), {name: {} for name in needed}
    undefined = re.findall(r"GLOBAL +DEFAULT +UND ([^@\s]+)(?:@(\S+) \((\d+)\))?", readelf("--dyn-syms"))
    for symbol, version, index in undefined:
        name = owner[index] if version else next(iter(needed), None)
        if name in found and (version or not (hasattr(host, symbol) or symbol.lstrip("_").startswith("Py"))):
            found[name].setdefault(version, []).append(symbol)
    return found


def build_stand_in(path, versions, extra=()):
    def function(name):
        result = '(long)"stand-in"' if RETURNS_TEXT.search(name) else 0 if name in MUST_SUCCEED else 100
        return f"__attribute__((weak)) long {name}(void) {{ return {result}; }}\n"

    path.parent.mkdir(parents=True, exist_ok=True)
    script = "".join(f"{version} {{ global: {'; '.join(names)}; }};" for version, names in versions.items() if version)
    with tempfile.NamedTemporaryFile("w") as file:
        file.write(script or "{ global: *; };")
        file.flush()
        link = f"-Wl,-soname,{path.name},--version-script,{file.name}"
        source = "".join(function(name) for names in versions.values() for name in names)
        subprocess.run(
            ["cc", "-shared", "-fPIC", "-w", link, "-o", path, *extra, "-xc", "-"], input=source.encode(), check=True
        )


def folder_of(name):
    if "sysdeps" in name:
        return "_rocm_sdk_core/lib/rocm_sysdeps/lib"
    return "_rocm_sdk_libraries/lib" if re.search("blas|fft|solver|MIOpen|rccl", name) else "_rocm_sdk_core/lib"


def imports_of_wheels(paths, directory):
    wanted = {}
    for path in paths:
        with zipfile.ZipFile(path) as archive:
            for member in (name for name in archive.namelist() if name.endswith(".so")):
                for name, versions in imports(archive.extract(member, directory)).items():
                    for version, symbols in versions.items():
                        wanted.setdefault(name, {}).setdefault(version, set()).update(symbols)
                    wanted.setdefault(name, {})
    return wanted


def stand_in_sdk(plugin_wheel, version, targets, *other_wheels):
    """SDK wheels with the names, symbols and versions that the plugin asks for. HIP is hipmock; the rest only fails."""
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        wanted = imports_of_wheels([plugin_wheel, *other_wheels], root)
        hip = next(name for name in wanted if name.startswith("libamdhip64"))
        for name in wanted.keys() - {hip}:
            wanted[name].get("", set()).difference_update(*wanted[hip].values())

            build_stand_in(root / folder_of(name) / name, wanted[name])
        mock = ["-D__HIP_PLATFORM_AMD__", f"-I{CACHE}/triton/backends/amd/include", MOCKS / "hipmock.c"]
        # The real HIP brings in the sysdeps libraries, through HSA.
        sysdeps = [
            "-Wl,--no-as-needed,--disable-new-dtags,-rpath,$ORIGIN/rocm_sysdeps/lib",
            *root.glob("**/*sysdeps_*"),
        ]
        build_stand_in(root / folder_of(hip) / hip, wanted[hip], [*mock, *sysdeps])
        wheels = [device(version, target) for target in targets]
        for part in "core", "libraries":
            files = {str(p.relative_to(root)): p.read_bytes() for p in root.glob(f"_rocm_sdk_{part}/**/*.so*")}
            wheels.append(wheel(f"rocm-sdk-{part}", version, files))
        return wheels
