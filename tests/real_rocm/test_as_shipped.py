"""What a user of Debian's ROCm does, with nothing added to that ROCm by a test."""

import shutil

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support import CACHE, real_rocm, real_wheel
from support.command import Rocstrap
from support.drop_in import RIGHT_NUMBERS, old_host
from support.machines import complete, machine
from support.mocks import on_machine
from support.wheels import publish

# 0.9.1 says that it is for ROCm 7.2, 0.10.2 does not say, and the others are for later releases.
WHEELS = [*(CACHE / "rocm-7.2-wheels").glob("*.whl"), real_wheel("jax_rocm10_pjrt")]


def on_debian(directory, target, home):
    rocstrap = Rocstrap(directory)
    rocstrap.prefix, variables = real_rocm.enter_as_shipped([target])
    rocstrap.env |= variables | {"ROCSTRAP_HOME": home, "ROCSTRAP_CACHE": "off"}
    return rocstrap


@pytest.fixture(scope="module", params=["0.9.1", "0.10.2"])
def home(request, tmp_path_factory):
    """A store after `install --plugin-only`. The older plugin is what that picks unasked."""
    folder = tmp_path_factory.mktemp("debian")
    rocstrap = on_debian(folder, "gfx942", folder / "store")
    choice = [] if request.param == "0.9.1" else ["--jax", request.param]
    done = rocstrap("install", "--plugin-only", "--no-sync", "--index-url", publish(folder / "index", WHEELS), *choice)
    assert "profiling is off" in done.stderr
    (environment,) = rocstrap.json("list")["environments"]
    assert environment["jax"].startswith(request.param)
    assert len(list(folder.glob("store/wheels/*/files/jax_plugins"))) == 1
    yield folder / "store"
    shutil.rmtree(folder / "store")


@pytest.mark.parametrize("target", ["gfx942", "gfx1100"])
def test_run_gives_jaxs_numbers(home, tmp_path, target):
    def spectrum(x):
        return jnp.abs(jnp.fft.rfft(jax.nn.softmax(x)))

    x = np.random.default_rng(0).normal(size=(6, 120)).astype(np.float32)
    np.save(tmp_path / "x.npy", x)
    (tmp_path / "program.mlir").write_text(jax.jit(spectrum).trace(x).lower(lowering_platforms=("rocm",)).as_text())
    on_debian(tmp_path, target, home)("run", "program.mlir", "--input", "x.npy", "--output-dir=results")
    np.testing.assert_allclose(np.load(tmp_path / "results/0.npy"), spectrum(x), rtol=0, atol=1e-5)


def test_another_host_runs_through_the_drop_in(home, tmp_path):
    assert RIGHT_NUMBERS in old_host(on_debian(tmp_path, "gfx942", home), "create run").stdout


def test_doctor_names_the_true_gaps(home, tmp_path):
    found = on_debian(tmp_path, "gfx942", home).findings("--no-probe")
    assert "library-missing" not in found
    assert "profiling is off" in found["profiling-off"]
    assert "hipBLASLt" in "".join(found.values())
    assert "hipBLASLt" not in "".join(on_debian(tmp_path, "gfx1100", home).findings("--no-probe").values())


def test_doctor_reads_the_targets_within_debians_libraries(home, tmp_path):
    """Its RCCL is one compressed bundle, which has gfx1100 and lacks gfx1151."""
    root = tmp_path / "machine"
    machine(root, "gfx1151", "gfx1151")
    complete(root)
    rocstrap = on_debian(tmp_path, "gfx1100", home)
    rocstrap.prefix = [*on_machine(root), *real_rocm.with_debians_rocm(as_shipped=True)]
    said = rocstrap.findings("--no-probe", OMPI_COMM_WORLD_SIZE="2", OMPI_COMM_WORLD_RANK="0")["device-code-missing"]
    assert "no code for gfx1151 within /usr/lib/x86_64-linux-gnu/librccl.so.1, only for gfx90a," in said
    assert "librocblas" not in said


def test_a_convolution_fails_as_the_doctor_says_until_its_remedy_is_followed(home, tmp_path):
    def convolve(x):
        return jax.lax.conv(x, jnp.sin(jnp.arange(144.0)).reshape(4, 4, 3, 3), (1, 1), "SAME")

    x = np.random.default_rng(0).normal(size=(2, 4, 8, 8)).astype(np.float32)
    np.save(tmp_path / "x.npy", x)
    (tmp_path / "program.mlir").write_text(jax.jit(convolve).trace(x).lower(lowering_platforms=("rocm",)).as_text())
    run = "run", "program.mlir", "--input", "x.npy", "--output-dir=results"
    rocstrap = on_debian(tmp_path, "gfx1100", home)
    as_by_default = {"MIOPEN_DEBUG_GCN_ASM_KERNELS": None}
    remedy = "export MIOPEN_DEBUG_GCN_ASM_KERNELS=0"
    assert remedy in rocstrap.findings("--no-probe", **as_by_default)["miopen-assembly-missing"]
    assert remedy in rocstrap.error(*run, **as_by_default)
    assert "miopen-assembly-missing" not in rocstrap.findings("--no-probe")
    rocstrap(*run)
    np.testing.assert_allclose(np.load(tmp_path / "results/0.npy"), convolve(x), rtol=0, atol=1e-4)
