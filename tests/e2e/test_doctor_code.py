"""The GPU code within libraries, and the files of it that belong together."""

import random

import pytest
from support.binaries import libraries
from support.bundles import ZLIB, ZSTD, holding, packed, plain
from support.remedies import ROCM, Scene, loader

SOLVER = f"{ROCM}/lib/librocsolver.so.0"
TENSILE = f"{ROCM}/lib/rocblas/library"


@pytest.fixture
def scene(rocstrap, root, request):
    return Scene(rocstrap, root, request)


def found(scene, **variables):
    return scene.rocstrap.findings(*scene.sysroot, **variables)


def with_solver(scene, bundle):
    scene.write({SOLVER: holding(bundle, "librocsolver.so.0")})
    return found(scene)


@pytest.mark.parametrize("name", ["librocblas.so.5", "librocsolver.so.0", "librocsparse.so.1", "librocrand.so.1"])
def test_a_library_that_was_built_for_other_targets(scene, name):
    scene.healthy("gfx942")
    scene.write({f"{ROCM}/lib/{name}": holding(plain("gfx90a:xnack-", "gfx90a:xnack+", "gfx1100"), name)})
    expected = f"warning: there is no code for gfx942 within /{ROCM}/lib/{name}, only for gfx90a, gfx1100, so"
    assert found(scene)["device-code-missing"].startswith(expected)
    scene.write({f"{ROCM}/lib/{name}": holding(plain("gfx90a", "gfx942:xnack-"), name)})
    assert found(scene) == {}


@pytest.mark.parametrize(("version", "method"), [(1, ZSTD), (2, ZSTD), (3, ZSTD), (2, ZLIB)])
def test_a_compressed_bundle_that_is_larger_than_what_is_read(scene, version, method):
    scene.healthy("gfx942")
    bundle = packed(plain("gfx908", "gfx1030", code_size=300_000), version, method)
    assert "only for gfx908, gfx1030," in with_solver(scene, bundle)["device-code-missing"]


@pytest.mark.parametrize("target", ["gfx9-4-generic:xnack-", "amdgcnspirv"])
def test_code_that_serves_several_targets(scene, target):
    scene.healthy("gfx942")
    assert with_solver(scene, packed(plain("gfx1100", target))) == {}


def test_a_bundle_that_is_cut_short_is_never_taken_for_a_shorter_list(scene):
    scene.healthy("gfx942")
    whole = plain("gfx908", "gfx90a", "gfx942")
    last = whole.index(b"gfx942")
    for size in last + 3, *random.Random(1).sample(range(1, last), 4):
        assert with_solver(scene, whole[:size]) == {}
    assert with_solver(scene, packed(whole)[:4] + b"\x09" + packed(whole)[5:]) == {}


def test_rccls_code_matters_only_between_gpus(scene):
    scene.healthy("gfx1100", "gfx1100")
    scene.write({f"{ROCM}/lib/librccl.so.1": holding(packed(plain("gfx942")), "librccl.so.1")})
    assert "so collectives fail" in found(scene)["device-code-missing"]
    assert found(scene, ROCR_VISIBLE_DEVICES="0") == {}


def test_device_wheels_without_rccls_kpack(scene):
    scene.healthy("gfx1100", "gfx1100")
    scene.write({f"{ROCM}/.kpack/blas_lib_gfx1100.kpack": "", **libraries(f"{ROCM}/lib", "librccl.so.1")})
    assert "no rccl_lib kpack for gfx1100" in found(scene)["device-code-missing"]
    assert found(scene, ROCR_VISIBLE_DEVICES="0") == {}
    scene.write({f"{ROCM}/.kpack/rccl_lib_gfx1100.kpack": ""})
    assert found(scene) == {}


def test_a_plugin_that_was_built_on_a_machine_with_another_gpu(scene):
    scene.healthy("gfx90a")
    properties = {"needs": ("libamdhip64.so.7",), "runpath": f"/{ROCM}/lib"}
    scene.write({f"{ROCM}/lib/xla_rocm_plugin.so": holding(plain("gfx908"), **properties)})
    assert "xla_rocm_plugin.so, only for gfx908" in found(scene)["device-code-missing"]
    scene.write({f"{ROCM}/lib/xla_rocm_plugin.so": holding(plain("gfx908", "gfx90a"), **properties)})
    assert found(scene) == {}


def test_modules_for_another_gpu_are_reported_once(scene):
    loader.pip_installed(scene)
    modules = [f"{loader.SITE}/jax_rocm7_plugin/{name}.so" for name in ("_linalg", "_prng")]
    scene.write(dict.fromkeys(modules, holding(plain("gfx908"))))
    (finding,) = scene.findings()
    assert "_linalg.so, only for gfx908" in finding["message"]
    scene.write(dict.fromkeys(modules, holding(plain("gfx942"))))
    assert found(scene) == {}


def test_an_older_sdk_needs_the_wheel_of_the_gpus_family(scene):
    loader.pip_installed(scene)
    scene.write({f"{loader.SITE}/_rocm_sdk_libraries_gfx110X_all/lib/rocblas/library/TensileLibrary_gfx1100.dat": ""})
    scene.write(libraries(f"{loader.SITE}/_rocm_sdk_libraries_gfx110X_all/lib", "librocsolver.so.0"))
    assert "Install rocm-sdk-libraries-gfx94X-dcgpu==7.2.0 " in found(scene)["device-code-missing"]


def test_a_rocm_for_other_gpus_is_one_finding(scene):
    scene.healthy("gfx942")
    scene.write({f"{TENSILE}/TensileLibrary_lazy_gfx90a.dat": "", SOLVER: holding(plain("gfx90a"))})
    assert [finding["severity"] for finding in scene.findings()] == ["error"]


def test_an_index_without_its_kernels(scene):
    scene.healthy("gfx1100")
    names = ["TensileLibrary_lazy_gfx1100.dat", "TensileLibrary_lazy_gfx1102.dat", "Kernels.so-000-gfx1102.hsaco"]
    scene.write({f"{TENSILE}/{name}": "" for name in names})
    assert "warning: there is no file of kernels in the rocBLAS data for gfx1100" in found(scene)["device-code-missing"]
    scene.write({f"{TENSILE}/Kernels.so-000-gfx1100.hsaco": ""})
    assert found(scene) == {}
