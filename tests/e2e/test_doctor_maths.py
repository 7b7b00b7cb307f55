"""The maths libraries' data and caches, and the variables that lead to another ROCm's."""

import json

import pytest
from support import BUILD, write
from support.binaries import amd_root, libraries, library
from support.command import SANITIZERS
from support.machines import machine

FAKE = BUILD / "tests/fake_plugin.so"
ROCM = "opt/rocm-7.2.0"
OTHER = "srv/rocm-6.1.3"
BLAS = ("librocblas.so.5", "libhipblaslt.so.1")
DATA_VARIABLES = """ROCBLAS_TENSILE_LIBPATH HIPBLASLT_TENSILE_LIBPATH HIPBLASLT_EXT_OP_LIBRARY_PATH
    ROCSPARSELT_TENSILE_LIBPATH ROCSPARSELT_SPMM_LIBPATH MIOPEN_SYSTEM_DB_PATH ROCFFT_RTC_SYS_CACHE_PATH
    ROCFFT_RTC_PROCESS_HELPER ROCM_KPACK_PATH ROCM_KPACK_PATH_PREFIX RCCL_ROCR_PATH""".split()


def data(name, *targets, prefix=ROCM, folder="library"):
    return {f"{prefix}/lib/{name}/{folder}/TensileLibrary_lazy_{target}.dat": "" for target in targets}


HEALTHY = data("rocblas", "gfx942") | data("hipblaslt", "gfx942")
TUNING = f"{ROCM}/share/miopen/db/gfx942130.HIP.fdb.txt"


@pytest.fixture
def doctor(rocstrap, root):
    """Examines a machine whose plugin links to both BLAS libraries, with those files added."""

    def examine(files, target="gfx942", tuned=True, **variables):
        if not (root / ROCM).exists():
            machine(root, target)
            write(root, amd_root(ROCM) | libraries(f"{ROCM}/lib", "libhipblaslt.so.1", "libMIOpen.so.1"))
            plugin = library(needs=("libamdhip64.so.7", *BLAS), runpath=f"/{ROCM}/lib")
            write(root, {"p/xla_rocm_plugin.so": plugin})
            if tuned:
                write(root, {TUNING: ""})
        write(root, files)
        return rocstrap.findings("--sysroot", root, ROCM_LIBRARY_PATH="/p", **variables)

    return examine


def test_hipblaslt_for_other_targets_is_a_warning(doctor):
    # Debian's layout: rocBLAS has a folder for its version, and hipBLASLt has none.
    files = data("rocblas", "gfx942", folder="5/library") | data("hipblaslt", "gfx90a", "gfx1100")
    said = doctor(files)["device-code-missing"]
    assert said.startswith("warning: there is no hipBLASLt data for gfx942")
    assert "only for gfx90a, gfx1100" in said
    assert doctor(data("hipblaslt", "gfx942")) == {}


def test_hipblaslt_is_not_expected_where_xla_never_calls_it(doctor):
    assert doctor(data("rocblas", "gfx1030") | data("hipblaslt", "gfx942"), "gfx1030") == {}


def test_data_that_is_absent_altogether(doctor):
    said = doctor({})["device-code-missing"]
    assert "error: there is no rocBLAS data for gfx942 or any other target" in said
    assert "warning: there is no hipBLASLt data for gfx942 or any other target" in said
    assert doctor(HEALTHY) == {}


def test_data_is_expected_of_a_library_that_is_linked_indirectly(doctor):
    files = {
        "p/xla_rocm_plugin.so": library(needs=("libamdhip64.so.7", "libhipblas.so.3"), runpath=f"/{ROCM}/lib"),
        f"{ROCM}/lib/libhipblas.so.3": library("libhipblas.so.3", needs=("librocblas.so.5",), runpath="$ORIGIN"),
    }
    assert "error: there is no rocBLAS data for gfx942 or any other" in doctor(files)["device-code-missing"]
    assert doctor(data("rocblas", "gfx942")) == {}


def test_an_emptied_data_folder_counts_though_nothing_links_to_its_library(doctor):
    assert doctor({"p/xla_rocm_plugin.so": library(needs=("libamdhip64.so.7",), runpath=f"/{ROCM}/lib")}) == {}
    assert "no rocBLAS data" in doctor({f"{ROCM}/lib/rocblas/library/left-over": ""})["device-code-missing"]


@pytest.mark.parametrize(("name", "group"), [("librocfft.so.0", "fft_lib"), ("librocrand.so.1", "rand_lib")])
def test_a_kpack_group_that_is_absent_altogether(doctor, name, group):
    assert doctor(HEALTHY | libraries(f"{ROCM}/lib", name)) == {}
    said = doctor({f"{ROCM}/.kpack/blas_lib_gfx942.kpack": ""})["device-code-missing"]
    assert said.startswith(f"warning: there is no {group} kpack for gfx942 or any other target")
    assert doctor({f"{ROCM}/.kpack/{group}_gfx942.kpack": ""}) == {}


def test_miopens_database_is_absent_altogether(doctor):
    said = doctor(HEALTHY, tuned=False)["device-code-missing"]
    assert said.startswith("note: there is no MIOpen database for gfx942 or any other target")
    kept = {"MIOPEN_SYSTEM_DB_PATH": "/mine", "ROCSTRAP_KEEP": "MIOPEN_SYSTEM_DB_PATH"}
    assert doctor({"mine/gfx942130.db.txt": ""}, **kept) == {}
    assert doctor({TUNING: ""}) == {}


@pytest.mark.parametrize(
    ("text", "finding", "remedy"),
    [
        ('rocblaslt error: Could not load "TensileLibrary_lazy_gfx1151.dat"', "device-code-missing", "install"),
        ("hipblasLtMatmulAlgoGetHeuristic: HipblasLt error 3", "maths-failed", "triton_gemm=false"),
        ("MIOpen Error: db.cpp:9: accessing SQLite database: disk I/O error", "cache-unwritable", "USER_DB_PATH"),
        ("MIOpen Error: program.cpp:9: Code object build failed. Source: conv.cpp", "maths-failed", "g++"),
        ("MIOpen Error: SQLite database: database disk image is malformed", "maths-failed", "each job"),
        ('MIOpen Error: filesystem::temp_directory_path: Not a directory: "/tmp"', "tmpdir-unwritable", "TMPDIR"),
        ("hipErrorNoBinaryForGpu: Unable to find code object", "device-code-missing", "install"),
        ("rocBLAS error: Tensile solution found, but kernel not found in any", "device-code-missing", "install"),
        ("Failed to enqueue convolution on stream: miopenStatusInternalError", "maths-failed", "caches"),
    ],
)
def test_a_librarys_failure_is_named_with_its_remedy(rocstrap, text, finding, remedy):
    error = json.loads(rocstrap("devices", "--json", "--plugin", FAKE, FAKE_PLUGIN=text, status=1).stdout)["error"]
    assert error["finding"] == finding
    assert remedy in error["remedy"]


def test_a_kpack_does_not_make_up_for_tensile_data(doctor):
    assert "no rocBLAS data" in doctor({f"{ROCM}/.kpack/blas_lib_gfx942.kpack": ""})["device-code-missing"]


def test_kernels_without_their_index_are_not_enough(doctor):
    files = data("rocblas", "gfx90a") | {f"{ROCM}/lib/rocblas/library/Kernels.so-000-gfx942.hsaco": ""}
    assert "no rocBLAS data for gfx942" in doctor(files)["device-code-missing"]


@pytest.mark.parametrize(
    "files",
    [
        {"Kernels.so-000-gfx942.hsaco": ""},
        {"TensileLibrary_lazy_gfx942.dat": "-> gone"},
        {"TensileLibrary.dat": "", "Kernels.so-000-gfx90a.hsaco": ""},
    ],
)
def test_files_that_only_look_like_data_for_the_target(doctor, files):
    folder = f"{ROCM}/lib/rocblas/library"
    files = data("hipblaslt", "gfx942") | {f"{folder}/{name}": text for name, text in files.items()}
    assert "no rocBLAS data for gfx942" in doctor(files)["device-code-missing"]
    assert doctor({f"{folder}/TensileLibrary.dat": "", f"{folder}/Kernels.so-000-gfx942.hsaco": ""}) == {}


def test_a_folder_for_each_target_counts_only_with_its_index(doctor, root):
    files = data("rocblas", "gfx942") | data("hipblaslt", "gfx90a", folder="library/gfx90a")
    files[f"{ROCM}/lib/hipblaslt/library/gfx942/left-over"] = ""
    assert "no hipBLASLt data for gfx942" in doctor(files)["device-code-missing"]
    assert doctor(data("hipblaslt", "gfx942", folder="library/gfx942")) == {}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("lib/hipsparselt/library/TensileLibrary_lazy_{}.dat", "note: there is no hipSPARSELt data for gfx942"),
        ("share/miopen/db/{}130.HIP.fdb.txt", "note: there is no MIOpen database for gfx942"),
        (".kpack/fft_lib_{}.kpack", "error: there is no fft_lib kpack for gfx942"),
    ],
)
def test_the_other_libraries(doctor, name, expected):
    files = HEALTHY | {f"{ROCM}/.kpack/blas_lib_gfx942.kpack": "", f"{ROCM}/{name.format('gfx950')}": ""}
    assert doctor(files, tuned="miopen" not in name)["device-code-missing"].startswith(expected)
    assert doctor({f"{ROCM}/{name.format('gfx942')}": ""}) == {}


@pytest.mark.parametrize("value", ["", "/gone", f"/{ROCM}/lib"])
def test_a_tensile_variable_that_names_no_data(doctor, value):
    assert "unset ROCBLAS_TENSILE_LIBPATH" in doctor(HEALTHY, ROCBLAS_TENSILE_LIBPATH=value)["variable-stray"]


def test_variables_that_name_the_rocms_own_files_are_quiet(doctor):
    own = {
        "ROCBLAS_TENSILE_LIBPATH": f"/{ROCM}/lib/rocblas/library/",
        "RCCL_ROCR_PATH": f"/{ROCM}/lib",
        "HIP_DEVICE_LIB_PATH": f"/{ROCM}/amdgcn/bitcode",
        "HSA_TOOLS_LIB": f"/{ROCM}/lib/libhsa-runtime64.so.1",
    }
    assert doctor(HEALTHY, **own) == {}


def test_each_variable_that_leads_into_another_rocm_is_named(doctor):
    files = HEALTHY | amd_root(OTHER) | data("rocblas", "gfx942", prefix=OTHER)
    variables = dict.fromkeys(DATA_VARIABLES, f"/{OTHER}/lib/rocblas/library")
    variables["HIP_DEVICE_LIB_PATH"] = f"/{OTHER}/amdgcn/bitcode"
    said = doctor(files, **variables)["variable-stray"]
    assert [name for name in variables if f"{name} brings in /{OTHER}" not in said] == []


def test_the_other_rocm_is_named_by_its_root(doctor):
    said = doctor(HEALTHY | amd_root(OTHER), LLVM_PATH=f"/{OTHER}/llvm")["variable-stray"]
    assert f"from the ROCm at /{OTHER}," in said


def test_a_stale_data_variable(doctor):
    assert "unset MIOPEN_SYSTEM_DB_PATH" in doctor(HEALTHY, MIOPEN_SYSTEM_DB_PATH="/gone")["path-stale"]


def test_a_kept_variable_is_where_the_data_is_sought(doctor):
    files = HEALTHY | data("rocblas", "gfx906", prefix="mine")
    mine = {"ROCBLAS_TENSILE_LIBPATH": "/mine/lib/rocblas/library"}
    assert "ROCSTRAP_KEEP" in doctor(files, **mine)["variable-stray"]
    mine["ROCSTRAP_KEEP"] = "ROCBLAS_TENSILE_LIBPATH"
    assert "for gfx942 in /mine/lib/rocblas/library" in doctor({}, **mine)["device-code-missing"]
    assert doctor(data("rocblas", "gfx942", prefix="mine"), **mine) == {}


def test_only_the_cache_that_cannot_be_written_is_named(doctor):
    # A file in the way stops root too, which a mode would not.
    said = doctor(HEALTHY | {"home/ann/.cache": ""}, HOME="/home/ann")["cache-unwritable"]
    assert "/home/ann/.cache/miopen (Not a directory)" in said
    assert "MIOPEN_USER_DB_PATH" not in said
    assert doctor({}, HOME="/home/ann", MIOPEN_CUSTOM_CACHE_DIR="~/kernels") == {}


@pytest.mark.parametrize(("value", "warns"), [("1", False), ("Enabled", False), ("0", True)])
def test_a_kernel_cache_that_is_switched_off_need_not_be_written(doctor, value, warns):
    found = doctor(HEALTHY | {"home/ann/.cache": ""}, HOME="/home/ann", MIOPEN_DISABLE_CACHE=value)
    assert ("cache-unwritable" in found) == warns


def test_that_switch_leaves_the_databases_on(doctor):
    found = doctor(HEALTHY | {"home/ann/.config": ""}, HOME="/home/ann", MIOPEN_DISABLE_CACHE="1")
    assert "MIOPEN_USER_DB_PATH" in found["cache-unwritable"]


@pytest.mark.parametrize("home", ["/", ""])
def test_without_a_home_miopen_writes_in_the_temporary_directory(doctor, home):
    assert doctor(HEALTHY | {".cache": "", "scratch/other": ""}, HOME=home, TMPDIR="/scratch") == {}
    assert "/scratch/.cache/miopen" in doctor({"scratch/.cache": ""}, HOME=home, TMPDIR="/scratch")["cache-unwritable"]


ALL_ON_NFS = """
    struct status { long kind; };
    int statfs(const char *path, struct status *status) { status->kind = 0x6969; return 0; }
    int statfs64(const char *path, struct status *status) { return statfs(path, status); }
"""


def test_so_it_does_with_a_home_on_the_network(doctor, tmp_path):
    write(tmp_path, {"nfs.so": library(source=ALL_ON_NFS)})
    cluster = {"HOME": "/home/ann", "TMPDIR": "/scratch", "LD_PRELOAD": tmp_path / "nfs.so"}
    cluster["ASAN_OPTIONS"] = SANITIZERS["ASAN_OPTIONS"] + ":verify_asan_link_order=0"
    assert doctor(HEALTHY | {"home/ann/.cache": "", "scratch/other": ""}, **cluster) == {}
    assert "/scratch/.cache/miopen" in doctor({"scratch/.cache": ""}, **cluster)["cache-unwritable"]


@pytest.mark.parametrize("name", ["TMPDIR", "TMP"])
def test_a_temporary_directory_that_only_the_login_node_has(doctor, name):
    variables = {"TMPDIR": "", name: "/scratch/job-7"}
    assert f"{name}=/scratch/job-7" in doctor(HEALTHY, **variables)["tmpdir-unwritable"]
    assert doctor({"scratch/job-7/other": ""}, **variables) == {}


@pytest.mark.parametrize(
    ("name", "below", "severity"),
    [("HIP_PATH", "", "warning"), ("HIP_CLANG_PATH", "/llvm/bin", "note"), ("HSA_PATH", "", "note")],
)
def test_a_variable_of_another_rocm_weighs_by_who_reads_it(doctor, name, below, severity):
    variables = {"ROCM_PATH": f"/{ROCM}", name: f"/{OTHER}{below}"}
    assert doctor(HEALTHY | amd_root(OTHER), **variables)["variable-stray"].startswith(f"{severity}: {name} ")
    assert doctor({}, **{name: f"/{ROCM}{below}"}) == {}


def test_a_preloaded_copy_that_lies_in_no_rocm(doctor):
    files = HEALTHY | libraries("mine", "libhsa-runtime64.so.1", "librocprofiler-mine.so.1")
    assert "unset LD_PRELOAD" in doctor(files, LD_PRELOAD="/mine/libhsa-runtime64.so.1")["variable-stray"]
    assert doctor({}, LD_PRELOAD=f"/mine/librocprofiler-mine.so.1:/{ROCM}/lib/libhsa-runtime64.so.1") == {}


def test_the_systems_list_of_preloads(doctor):
    own, stray = (f"/{prefix}/lib/libhsa-runtime64.so.1" for prefix in (ROCM, OTHER))
    said = doctor(HEALTHY | amd_root(OTHER) | {"etc/ld.so.preload": f"{own}\t{stray}\n"})["library-mixed"]
    assert f"/etc/ld.so.preload loads {stray} into" in said
    assert doctor({"etc/ld.so.preload": f"{own}  # not {stray}\n"}) == {}


def variables_under_exec(rocstrap, **variables):
    lines = rocstrap("exec", "--rocm-path", "a", "--", "env", **variables).stdout.splitlines()
    return dict(line.split("=", 1) for line in lines)


def test_exec_clears_data_variables_but_not_caches_or_what_is_kept(rocstrap, tmp_path):
    write(tmp_path, amd_root("a"))
    variables = dict.fromkeys([*DATA_VARIABLES, "MIOPEN_USER_DB_PATH"], "/elsewhere")
    seen = variables_under_exec(rocstrap, ROCSTRAP_KEEP="other, rccl_rocr_path", **variables)
    assert [name for name in variables if name in seen] == ["RCCL_ROCR_PATH", "MIOPEN_USER_DB_PATH"]


def test_a_list_of_libraries_loses_only_those_of_another_rocm(rocstrap, tmp_path):
    write(tmp_path, amd_root("a") | amd_root("b") | libraries("b/lib", "libmine.so.1"))
    own, stray = (f"{tmp_path}/{name}/lib/librocblas.so.5" for name in "ab")
    mine = f"{tmp_path}/b/lib/libmine.so.1"
    tools = {"HSA_TOOLS_LIB": f"{own} {stray} {mine}", "ROCP_TOOL_LIBRARIES": stray}
    seen = variables_under_exec(rocstrap, **tools)
    assert seen["HSA_TOOLS_LIB"] == f"{own} {mine}"
    assert "ROCP_TOOL_LIBRARIES" not in seen
    # Other people load a modulefile, so it must not hand them this user's list.
    assert mine not in rocstrap("env", "--rocm-path", "a", "--shell", "modulefile", **tools).stdout
