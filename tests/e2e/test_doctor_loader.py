"""What the doctor says of files that are there and are refused. test_remedies.py follows the remedies."""

import platform

import pytest
from support.binaries import amd_root, library
from support.remedies import ROCM, Scene, loader
from support.remedies.loader import HIP, SITE, glibc, records


@pytest.fixture
def scene(rocstrap, root, request):
    return Scene(rocstrap, root, request)


def found(scene, **variables):
    return scene.rocstrap.findings(*scene.sysroot, **variables)


def test_an_executable_stack_matters_only_from_glibc_2_41(scene):
    loader.hip_wants_an_executable_stack(scene)
    assert "libamdhip64" in found(scene)["library-execstack"]
    scene.write(glibc(39))
    assert found(scene) == {}


def test_a_library_that_says_nothing_of_its_stack_is_taken_to_want_one_on_x86(scene):
    scene.healthy()
    scene.write(glibc(42))
    assert found(scene) == {}
    scene.write({HIP: loader.with_stack_header(library("libamdhip64.so.7"), loader.PT_NULL, 0)})
    assert ("library-execstack" in found(scene)) == (platform.machine() == "x86_64")


def test_the_stack_remedy_keeps_other_tunables(scene):
    loader.hip_wants_an_executable_stack(scene)
    said = found(scene, GLIBC_TUNABLES="glibc.rtld.execstack=0:glibc.malloc.check=0")["library-execstack"]
    assert "GLIBC_TUNABLES=glibc.malloc.check=0:glibc.rtld.execstack=2 " in said


def test_one_finding_for_a_whole_noexec_mount(scene):
    loader.rocm_on_a_noexec_mount(scene)
    assert [finding["id"] for finding in scene.findings()] == ["library-noexec"]


def test_a_bound_library_is_dropped_and_the_rest_of_the_path_stays(scene):
    loader.apptainer_binds_a_newer_library(scene)
    assert "export LD_LIBRARY_PATH='/my libraries' " in found(scene)["library-bound"]


def test_a_bound_library_that_the_image_lacks_cannot_just_be_dropped(scene):
    loader.apptainer_binds_a_newer_library(scene)
    scene.remove("usr/lib/libnuma.so.1")
    assert "Add libnuma.so.1 to the image" in found(scene)["library-bound"]


def test_another_libc_is_never_the_remedy(scene):
    scene.healthy(needs=("libc.so.6@GLIBC_2.38",))
    scene.write(glibc(28))
    said = found(scene)["library-version"]
    assert "newer glibc" in said
    assert "LD_" not in said


SELINUX = {"sys/fs/selinux/enforce": "1"}
LABEL = {"proc/self/attr/current": "system_u:system_r:container_t:s0:c1,c2\0", "run/.containerenv": ""}
APPARMOR = "proc/self/attr/apparmor/current"


@pytest.mark.parametrize(
    ("files", "policies", "remedy"),
    [
        (SELINUX, ["SELinux"], "ausearch"),
        (LABEL, ["SELinux"], "container_use_devices"),
        ({**LABEL, "sys/fs/selinux/enforce": "0"}, [], "--device=/dev/kfd"),
        ({APPARMOR: "docker-default (enforce)\n", ".dockerenv": ""}, ["AppArmor"], "apparmor=unconfined"),
        ({APPARMOR: "jobs (enforce)\n"}, ["AppArmor"], "/dev/dri/renderD128 rw,"),
        ({APPARMOR: "jobs (complain)\n"}, [], "remount"),
    ],
)
def test_a_denial_against_the_mode_names_the_policies_in_force(scene, files, policies, remedy):
    """The mount stands in for the policy: each makes open() fail with EACCES."""
    loader.device_on_a_nodev_mount(scene)
    scene.write(files)
    said = found(scene)["device-policy"]
    assert [policy for policy in ("SELinux", "AppArmor") if policy in said] == policies
    assert remedy in said


def test_a_policy_that_denies_nothing_is_no_finding(scene):
    scene.healthy()
    scene.write({**SELINUX, **LABEL})
    assert found(scene) == {}


def test_an_environment_from_pip_is_healthy(scene):
    loader.pip_installed(scene)
    scene.write(records("rocm_sdk_devel-7.2.0", "rocm_sdk_device_gfx942-7.2.0"))
    scene.write({f"{SITE}/torch/lib/libamdhip64.so": "-> ../../_rocm_sdk_core/lib/libamdhip64.so.7"})
    assert found(scene) == {}


def test_sdk_wheels_of_two_builds_are_reported_once(scene):
    loader.pip_installed(scene)
    scene.write(records("rocm_sdk_devel-7.2.0a20260419"))
    (finding,) = scene.findings()
    assert "rocm-sdk-core is 7.2.0, beside rocm-sdk-devel 7.2.0a20260419" in finding["message"]


def test_a_module_whose_library_only_rocstrap_would_find(scene):
    loader.pip_installed(scene)
    scene.write({f"{SITE}/jax_rocm7_plugin/_sparse.so": library(needs=("libhipsparse.so.4",))})
    assert "rocstrap install --venv /venv " in found(scene)["python-module"]
    assert found(scene, LD_LIBRARY_PATH=f"/{SITE}/_rocm_sdk_libraries/lib") == {}


def test_a_damaged_module(scene):
    loader.pip_installed(scene)
    scene.write({f"{SITE}/jax_rocm7_plugin/_solver.so": library()[:100]})
    assert "_solver.so cannot be loaded" in found(scene)["python-module"]


def test_a_second_hip_is_a_note_that_names_its_package(scene):
    loader.torch_with_its_own_hip(scene)
    scene.write({f"{SITE}/cupy.libs/libamdhip64-1f2e.so.6": library()})
    scene.write({f"{SITE}/triton/backends/amd/lib/libamdhip64.so": library()})
    said = found(scene)["python-second-hip"]
    assert "note: triton has" in said
    assert "note: torch has" in said
    assert "note: cupy has" in said


LEVEL_2 = "flags\t\t: fpu cx16 lahf_lm pni popcnt sse4_1 sse4_2 ssse3 avx xsave"
# A note with two properties. The second has the bits of the levels up to 3.
NEEDS_LEVEL_3 = """__asm__(
    ".section .note.gnu.property, \\"a\\"; .p2align 3; .long 4, 32, 5; .asciz \\"GNU\\";"
    ".long 0xb0008000, 4, 1, 0; .long 0xc0008002, 4, 7, 0; .text");
"""


def test_a_library_for_a_newer_processor(scene):
    scene.healthy()
    scene.write({HIP: library("libamdhip64.so.7", source=NEEDS_LEVEL_3)})
    assert found(scene) == {}, "nothing is known of the processor"
    scene.write({"proc/cpuinfo": f"processor\t: 0\n{LEVEL_2}\n"})
    expected = "needs x86-64-v3, and this processor lacks abm, avx2, bmi1, bmi2, f16c, fma, movbe,"
    assert (expected in found(scene).get("library-foreign", "")) == (platform.machine() == "x86_64")
    scene.write({"proc/cpuinfo": f"processor\t: 0\n{LEVEL_2} abm avx2 bmi1 bmi2 f16c fma movbe\n"})
    assert found(scene) == {}


def test_an_hsa_that_lacks_a_function_of_hips(scene):
    scene.healthy()
    hsa = f"{ROCM}/lib/libhsa-runtime64.so.1"
    scene.write({HIP: loader.calling("libamdhip64.so.7", "hsa_amd_vmem_map", ("libhsa-runtime64.so.1",))})
    assert f"calls hsa_amd_vmem_map, which /{hsa} does not have" in found(scene)["library-version"]
    scene.write({hsa: library("libhsa-runtime64.so.1", source="void hsa_amd_vmem_map(void) {}")})
    assert found(scene) == {}


def test_a_weak_import_may_be_absent(scene):
    scene.healthy()
    source = "__attribute__((weak)) void hsa_new(void); void call(void) { hsa_new(); }"
    scene.write({HIP: library("libamdhip64.so.7", needs=("libhsa-runtime64.so.1",), source=source)})
    assert found(scene) == {}


def test_a_bound_libdrm_that_is_older_than_the_images(scene):
    loader.old_libdrm_on_the_path(scene)
    scene.write({f"{loader.BOUND}/libdrm_amdgpu.so.1": library("libdrm_amdgpu.so.1")})
    assert "calls amdgpu_new" in found(scene, LD_LIBRARY_PATH=f"/{loader.BOUND}")["library-bound"]


def test_condas_cxx_runtime_wins_over_the_loaders_path(scene):
    loader.condas_old_cxx_runtime(scene)
    said = found(scene, LD_LIBRARY_PATH="/usr/lib64")["python-loader"]
    assert "GLIBCXX_3.4.30, which /conda/lib/libstdc++.so.6 does not have" in said
    scene.write({"conda/lib/libstdc++.so.6": library("libstdc++.so.6", defines=("GLIBCXX_3.4.30",))})
    assert found(scene) == {}


def test_a_runpath_holds_only_for_python_itself(scene):
    loader.condas_old_cxx_runtime(scene)
    scene.write({"conda/bin/python3.13": library(runpath="$ORIGIN/../lib")})
    assert found(scene) == {}


def test_rocm_path_beside_an_sdk_from_pip(scene):
    loader.pip_installed(scene)
    scene.write(amd_root("opt/rocm"))
    scene.sysroot += ["--venv", "/venv"]
    assert "warning: ROCM_PATH brings in /opt/rocm" in found(scene, ROCM_PATH="/opt/rocm")["variable-stray"]
    assert found(scene, ROCM_PATH=f"/{SITE}/_rocm_sdk_core") == {}


def test_a_library_of_the_system_that_only_an_old_plugin_needs(scene):
    scene.healthy(needs=("libsuitesparseconfig.so.4",))
    assert "apt-file search libsuitesparseconfig.so.4" in found(scene)["library-missing"]


def test_a_link_from_an_older_soname_is_taken_as_the_loader_takes_it(scene):
    scene.healthy(needs=("librocm_smi64.so.6",))
    scene.write({f"{ROCM}/lib/librocm_smi64.so.7": library("librocm_smi64.so.7")})
    assert "this ROCm has" in found(scene)["library-missing"]
    scene.write({f"{ROCM}/lib/librocm_smi64.so.6": "-> librocm_smi64.so.7"})
    assert found(scene) == {}
