"""The maths libraries' data, caches and variables."""

from support.binaries import amd_root, libraries
from support.bundles import holding, plain
from support.remedies import ROCM, advice, case

advice("maths-failed", "points to the library's own lines, which only a real failure of it writes")


@case("variable-stray")
def tensile_variable_names_the_lib_folder(scene):
    scene.healthy("gfx942")
    scene.env["ROCBLAS_TENSILE_LIBPATH"] = f"/{ROCM}/lib"


@case("variable-stray")
def database_from_elsewhere(scene):
    scene.healthy("gfx942")
    scene.write({"srv/db/gfx90a68.db.txt": ""})
    scene.env["MIOPEN_SYSTEM_DB_PATH"] = "/srv/db"


@case("variable-stray")
def tool_of_another_rocm(scene):
    scene.healthy("gfx942")
    scene.write(amd_root("srv/old"))
    scene.env["HSA_TOOLS_LIB"] = "libmine.so /srv/old/lib/libhsa-runtime64.so.1"


@case("cache-unwritable")
def home_is_no_folder(scene):
    scene.healthy("gfx942")
    scene.write({**libraries(f"{ROCM}/lib", "libMIOpen.so.1"), str(scene.env["HOME"]).lstrip("/") + "/.config": ""})


@case("tmpdir-unwritable")
def temporary_directory_of_another_node(scene):
    scene.healthy("gfx942")
    scene.env.update(TMPDIR="/scratch/job-7", TMP="/scratch/job-7")


@case("variable-stray")
def preloaded_hsa_of_another_rocm(scene):
    scene.healthy("gfx942")
    scene.write(amd_root("srv/old"))
    scene.env["LD_PRELOAD"] = "/srv/old/lib/libhsa-runtime64.so.1"


@case("device-code-missing", run="export")
def solver_for_a_sibling_target(scene):
    scene.healthy("gfx1101")
    scene.write({f"{ROCM}/amdgcn/bitcode/oclc_isa_version_1101.bc": ""})
    scene.write({f"{ROCM}/lib/librocsolver.so.0": holding(plain("gfx1100"), "librocsolver.so.0")})
