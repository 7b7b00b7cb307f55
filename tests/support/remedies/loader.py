"""Files that are there and are refused, and the parts of ROCm in a Python environment."""

import re
import shlex
import struct

from support.binaries import amd_root, library
from support.remedies import ROCM, case

HIP = f"{ROCM}/lib/libamdhip64.so.7.2.70200"
SITE = "venv/lib/python3.13/site-packages"
BOUND = ".singularity.d/libs"
RENDER_NODE = "dev/dri/renderD128"
PT_NULL, PT_GNU_STACK = 0, 0x6474E551
READ_WRITE_EXECUTE = 7
EM_RISCV = 243


def with_stack_header(data, kind, flags):
    """The library, with that in place of its PT_GNU_STACK header."""
    data = bytearray(data)
    table, size, count = struct.unpack_from("<32xQ14xHH", data)
    headers = range(table, table + size * count, size)
    (header,) = (at for at in headers if struct.unpack_from("<I", data, at) == (PT_GNU_STACK,))
    struct.pack_into("<II", data, header, kind, flags)
    return bytes(data)


def for_another_processor(data):
    return data[:18] + struct.pack("<H", EM_RISCV) + data[20:]


def glibc(minor):
    return {"usr/lib64/libc.so.6": library("libc.so.6", defines=("GLIBC_2.2.5", f"GLIBC_2.{minor}"))}


def records(*names):
    return {f"{SITE}/{name}.dist-info/METADATA": "" for name in names}


def mount(scene, source, name, option):
    """Gives rocstrap a namespace with that mount in the sysroot. The result types a remedy's remount into it."""
    point = shlex.quote(str(scene.root / name))
    lines = [f"mount --bind {shlex.quote(str(source))} {point}", f"mount -o remount,bind,{option} {point}"]

    def enter():
        scene.rocstrap.prefix = ["unshare", "-rm", "sh", "-ec", "\n".join([*lines, 'exec "$@"']), "sh"]

    def follow(remedy):
        command, named = re.search(r"sudo (mount -o \S+) ([^\s`]+)", remedy).groups()
        assert named == f"/{name}"
        lines.append(f"{command} {point}")
        enter()

    enter()
    return follow


def pip_installed(scene):
    """An active environment with JAX, AMD's two plugins and the SDK, all from pip."""
    core, maths = f"/{SITE}/_rocm_sdk_core/lib", f"/{SITE}/_rocm_sdk_libraries/lib"
    scene.machine()
    scene.write(
        {
            "venv/pyvenv.cfg": "",
            **records("jax-0.11.2", "jaxlib-0.11.2", "jax_rocm7_pjrt-0.11.2", "jax_rocm7_plugin-0.11.2"),
            **records("rocm_sdk_core-7.2.0", "rocm_sdk_libraries-7.2.0"),
            **amd_root(f"{SITE}/_rocm_sdk_core"),
            f"{SITE}/jax_plugins/xla_rocm7/xla_rocm_plugin.so": library(needs=("libamdhip64.so.7",), runpath=core),
            f"{SITE}/jax_rocm7_plugin/_sparse.so": library(needs=("libhipsparse.so.4",), runpath=maths),
            f"{maths[1:]}/libhipsparse.so.4": library("libhipsparse.so.4"),
        }
    )
    scene.env["VIRTUAL_ENV"] = "/venv"


@case("library-execstack")
def hip_wants_an_executable_stack(scene):
    scene.healthy()
    scene.write({**glibc(41), HIP: with_stack_header(library("libamdhip64.so.7"), PT_GNU_STACK, READ_WRITE_EXECUTE)})


@case("library-noexec")
def rocm_on_a_noexec_mount(scene):
    scene.healthy()
    return mount(scene, scene.root / "opt", "opt", "noexec")


@case("library-foreign")
def library_for_another_processor(scene):
    scene.healthy(needs=("libnuma.so.1",))
    scene.write({"usr/lib/libnuma.so.1": for_another_processor(library("libnuma.so.1"))})
    return lambda remedy: scene.write({"usr/lib64/libnuma.so.1": library("libnuma.so.1")})


@case("library-denied")
def library_that_nobody_may_read(scene):
    scene.healthy(needs=("libnuma.so.1",))
    scene.write({"usr/lib/libnuma.so.1": library("libnuma.so.1")})
    (scene.root / "usr/lib/libnuma.so.1").chmod(0)
    # Root has no privileges in a namespace that does not map it.
    scene.rocstrap.prefix = ["unshare", "--user"]
    return lambda remedy: scene.type(remedy.replace(" /", f" {scene.root}/"))


@case("library-bound")
def apptainer_binds_a_newer_library(scene):
    scene.healthy(needs=("libnuma.so.1",))
    newer = library("libnuma.so.1", needs=("libc.so.6@GLIBC_2.38",))
    scene.write({**glibc(28), "usr/lib/libnuma.so.1": library("libnuma.so.1"), f"{BOUND}/libnuma.so.1": newer})
    scene.env["LD_LIBRARY_PATH"] = f"/my libraries:/{BOUND}/"


@case("library-version")
def library_of_a_newer_system_on_the_path(scene):
    apptainer_binds_a_newer_library(scene)
    (scene.root / BOUND).rename(scene.root / "host")
    scene.env["LD_LIBRARY_PATH"] = "/host"


@case("library-version")
def old_cxx_runtime_inside_the_rocm(scene):
    scene.healthy(needs=("libstdc++.so.6@GLIBCXX_3.4.30",))
    for directory, version in (f"{ROCM}/lib", "GLIBCXX_3.4"), ("usr/lib64", "GLIBCXX_3.4.30"):
        scene.write({f"{directory}/libstdc++.so.6": library("libstdc++.so.6", defines=(version,))})


def calling(soname, function, needs):
    return library(soname, needs=needs, source=f"void {function}(void); void call(void) {{ {function}(); }}")


@case("library-version")
def old_libdrm_on_the_path(scene):
    scene.healthy()
    hsa = calling("libhsa-runtime64.so.1", "amdgpu_new", ("libdrm_amdgpu.so.1",))
    newer = library("libdrm_amdgpu.so.1", source="void amdgpu_new(void) {}")
    scene.write({f"{ROCM}/lib/libhsa-runtime64.so.1": hsa, "usr/lib/libdrm_amdgpu.so.1": newer})
    scene.write({"old/libdrm_amdgpu.so.1": library("libdrm_amdgpu.so.1")})
    scene.env["LD_LIBRARY_PATH"] = "/old"


@case("python-loader")
def condas_old_cxx_runtime(scene):
    """The environment is a venv of conda's Python."""
    pip_installed(scene)
    hip = library("libamdhip64.so.7", needs=("libstdc++.so.6@GLIBCXX_3.4.30",))
    scene.write(
        {
            "venv/bin/python": "-> ../../conda/bin/python3.13",
            "conda/bin/python3.13": library(rpath="$ORIGIN/../lib"),
            "conda/lib/libstdc++.so.6": library("libstdc++.so.6", defines=("GLIBCXX_3.4.29",)),
            "usr/lib64/libstdc++.so.6": library("libstdc++.so.6", defines=("GLIBCXX_3.4.30",)),
            f"{SITE}/_rocm_sdk_core/lib/libamdhip64.so.7.2.70200": hip,
        }
    )


@case("device-policy")
def device_on_a_nodev_mount(scene):
    scene.healthy()
    return mount(scene, "/dev/zero", RENDER_NODE, "nodev")


@case("device-denied")
def directory_that_nobody_may_enter(scene):
    scene.healthy()
    (scene.root / "dev/dri").chmod(0o600)
    scene.rocstrap.prefix = ["unshare", "--user"]
    return lambda remedy: scene.type(remedy.replace(" /", f" {scene.root}/"))


@case("sdk-mixed")
def device_wheel_of_another_nightly(scene):
    pip_installed(scene)
    scene.write(records("rocm_sdk_device_gfx942-7.2.0a20260419"))

    def install(remedy):
        name, version = re.search(r"(\S+)==(\S+)", remedy).groups()
        scene.remove(f"{SITE}/rocm_sdk_device_gfx942-7.2.0a20260419.dist-info")
        scene.write(records(f"{name.replace('-', '_')}-{version}"))

    return install


@case("device-code-missing")
def sdk_with_the_device_wheel_of_another_gpu(scene):
    pip_installed(scene)
    scene.flags = ["--venv", "/venv"]
    scene.write({f"{SITE}/_rocm_sdk_libraries/.kpack/blas_lib_gfx1100.kpack": ""})

    def install(remedy):
        target = re.match(rf"Install rocm-sdk-device-(\w+)==7.2.0 in /{SITE} ", remedy)[1]
        scene.write({f"{SITE}/_rocm_sdk_libraries/.kpack/blas_lib_{target}.kpack": ""})

    return install


@case("library-missing")
def sdk_with_only_its_core(scene):
    pip_installed(scene)
    scene.flags = ["--venv", "/venv"]
    maths = f"{SITE}/_rocm_sdk_libraries/lib"
    plugin = library(needs=("libMIOpen.so.1",), runpath=f"/{maths}")
    scene.write({f"{SITE}/jax_plugins/xla_rocm7/xla_rocm_plugin.so": plugin})

    def install(remedy):
        assert remedy.startswith("Install rocm-sdk-libraries==7.2.0 ")
        scene.write({f"{maths}/libMIOpen.so.1": library("libMIOpen.so.1")})

    return install


@case("python-module")
def sdk_that_lost_a_library(scene):
    pip_installed(scene)
    lost = f"{SITE}/_rocm_sdk_libraries/lib/libhipsparse.so.4"
    scene.remove(lost)

    def reinstall(remedy):
        assert "rocm-sdk-libraries" in remedy
        scene.write({lost: library("libhipsparse.so.4")})

    return reinstall


@case("python-second-hip")
def torch_with_its_own_hip(scene):
    pip_installed(scene)
    scene.write({f"{SITE}/torch/lib/libamdhip64.so": library("libamdhip64.so")})
    # The build for the CPU has no such file.
    return lambda remedy: scene.remove(f"{SITE}/torch/lib/libamdhip64.so")
