"""What the doctor says of a Python environment. tests/rigs/test_jax.py has the real JAX."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import write
from support.binaries import amd_root, library
from support.fake_jax import FAKE_JAX, ROCM, own_plugin, records
from support.machines import machine
from support.mocks import on_machine
from support.wheels import publish, release, wheel

SITE = "venv/lib/python3.13/site-packages"


@pytest.fixture
def doctor(rocstrap, root):
    """Examines a healthy machine that has /venv, with these files added."""
    plugin = library(needs=("libamdhip64.so.7",), runpath=f"/{ROCM}/lib")
    files = {**amd_root(ROCM), "p/xla_rocm_plugin.so": plugin, "venv/pyvenv.cfg": "", f"{SITE}/other.py": ""}
    write(machine(root, "gfx942"), files)

    def examine(files, *words, **variables):
        write(root, files)
        return rocstrap.findings("--sysroot", root, *words, ROCM_LIBRARY_PATH="/p", **variables)

    return examine


def test_jax_without_a_plugin_is_an_error_only_where_it_was_asked_about(doctor):
    jax = records(SITE, "jax-0.11.2", "jaxlib-0.11.2")
    assert doctor(jax) == {}
    for variable in "VIRTUAL_ENV", "CONDA_PREFIX":
        assert doctor(jax, **{variable: "/venv"})["python-no-plugin"].startswith("warning")
    found = doctor(jax, "--venv=/venv/")["python-no-plugin"]
    assert found.startswith("error")
    assert "rocstrap install --venv /venv " in found


def test_an_environment_without_jax_matters_only_where_it_was_asked_about(doctor):
    assert doctor({}, VIRTUAL_ENV="/venv", JAX_PLATFORMS="cpu") == {}
    assert list(doctor({}, "--venv=/venv")) == ["python-no-jax"]
    assert list(doctor({"venv/bin/python3": ""}, "--venv=/venv/bin/python3")) == ["python-no-jax"]
    assert "neither a virtual nor a conda" in doctor({}, "--venv=/opt")["selection-invalid"]


def test_the_active_environment_comes_before_the_local_one(doctor, tmp_path):
    local = f"{tmp_path.relative_to('/')}/.venv"
    files = {f"{local}/pyvenv.cfg": "", **records(f"{local}/lib/python3.12/site-packages", "jax-0.11.2")}
    assert f"{tmp_path}/.venv has JAX" in doctor(files)["python-no-plugin"]
    assert doctor(files, VIRTUAL_ENV="/venv") == {}


def test_packages_are_looked_for_where_python_looks(doctor):
    system = own_plugin("usr/lib/python3.13/site-packages")
    assert list(doctor(system, "--venv=/venv")) == ["python-no-jax"]
    assert doctor({}, "--venv=/venv", PYTHONPATH="/usr/lib/python3.13/site-packages") == {}
    assert (
        doctor({"venv/pyvenv.cfg": "home = /usr/bin\r\ninclude-system-site-packages = True\r\n"}, "--venv=/venv") == {}
    )
    assert list(doctor(records(SITE, "jax-0.12.0", "jaxlib-0.12.0"), "--venv=/venv")) == ["python-mismatch"]


def test_variables_that_send_jax_elsewhere(doctor):
    for value in "", "rocm", "rocm,cpu", "cuda,rocm":
        assert doctor(own_plugin(SITE), "--venv=/venv", JAX_PLATFORMS=value) == {}
    for value in "cpu", "cuda", "cpu,rocm", "ROCM", "rocm, cpu", "rocm,", "gpu", "tpu,rocm", "cuda,cpu,rocm":
        assert f"JAX_PLATFORMS={value} " in doctor({}, "--venv=/venv", JAX_PLATFORMS=value)["jax-platforms"]
    assert doctor({}, "--venv=/venv", JAX_PLATFORM_NAME="GPU") == {}
    for value in "cpu", "CPU", "cuda":
        assert "unset JAX_PLATFORM_NAME" in doctor({}, "--venv=/venv", JAX_PLATFORM_NAME=value)["jax-platforms"]


def test_gpu_is_a_platform_for_a_jax_without_oneapi(doctor):
    assert doctor(own_plugin(SITE, "0.10.0"), "--venv=/venv", JAX_PLATFORMS="gpu") == {}


def test_an_images_own_python_is_sent_elsewhere_too(doctor):
    assert doctor({}, JAX_PLATFORMS="cpu") == {}
    assert list(doctor(own_plugin("usr/local/lib/python3.12/dist-packages"), JAX_PLATFORMS="cpu")) == ["jax-platforms"]


def with_sdk(jax="0.11.2"):
    """JAX's wheels and the SDK's core."""
    files = own_plugin(SITE, jax, jaxlib="0.11.2", runpath="$ORIGIN/../../_rocm_sdk_core/lib")
    return files | amd_root(f"{SITE}/_rocm_sdk_core", "7.13.0", "7") | records(SITE, "rocm_sdk_core-7.13.0")


def test_an_sdk_is_judged_although_a_variable_names_another_rocm(doctor):
    shell = {"VIRTUAL_ENV": "/venv", "ROCM_PATH": f"/{ROCM}"}
    assert doctor(with_sdk(), **shell) == {}
    data = {f"{SITE}/_rocm_sdk_libraries/lib/rocblas/library/TensileLibrary_lazy_gfx1100.dat": ""}
    assert "rocm-sdk-device-gfx942==7.13.0" in doctor(data, **shell)["device-code-missing"]


def test_a_module_that_takes_the_sdks_place(doctor):
    shell = {"VIRTUAL_ENV": "/venv", "ROCM_PATH": f"/{ROCM}"}
    found = doctor(with_sdk(), **shell, LD_LIBRARY_PATH=f"/{ROCM}/lib/:/opt/mpi/lib")["library-mixed"]
    assert "export LD_LIBRARY_PATH=/opt/mpi/lib " in found
    assert doctor({}, **shell, LD_LIBRARY_PATH="/opt/mpi/lib") == {}


@pytest.mark.parametrize(("label", "expected"), [("rocm7.13.1", []), ("mine", []), ("rocm7.14.0", ["sdk-mixed"])])
def test_a_plugin_that_was_built_for_another_sdk(doctor, label, expected):
    assert list(doctor(with_sdk(jax=f"0.11.2+{label}"), VIRTUAL_ENV="/venv")) == expected


def test_a_jaxlib_that_does_not_know_rocm_10(doctor):
    assert "0.11.1" in doctor(own_plugin(SITE, "0.10.2", major=10), VIRTUAL_ENV="/venv")["python-mismatch"]


def test_a_plugin_that_serves_the_next_patch_release(doctor):
    assert "python-mismatch" not in doctor(own_plugin(SITE, "0.5.0", jaxlib="0.5.1"), VIRTUAL_ENV="/venv")


def test_a_plugin_that_only_rocstrap_could_load(doctor):
    files = own_plugin(SITE, runpath="/opt/rocm/lib")
    assert "libamdhip64.so.7" in doctor(files, "--venv=/venv")["python-loader"]
    assert doctor(files, "--venv=/venv", LD_LIBRARY_PATH=f"/{ROCM}/lib") == {}


def make_venv(directory):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", directory], check=True)
    (site,) = directory.glob("lib/*/site-packages")
    return site


@pytest.fixture
def hooked(rocstrap, root, tmp_path):
    """The site directory of "venv" after `install --venv`, on a machine with a refused GPU beside a card."""
    abi = f"cp{sys.version_info.major}{sys.version_info.minor}"
    wheels = [wheel(name, "0.11.2", {f"{name}/__init__.py": ""}, tag="py3-none-any") for name in ("jax", "jaxlib")]
    files = {"jax_rocm10_plugin/__init__.py": ""}
    wheels.append(wheel("jax-rocm10-plugin", "0.11.2+rocm10.1.0", files, f"{abi}-{abi}-manylinux_2_27_x86_64"))
    index = publish(tmp_path / "index", [*wheels, *release("10.1.0"), *release("7.14.0")])
    site = make_venv(tmp_path / "venv")
    rocstrap.env["PATH"] += f":{Path(sys.executable).parent}"
    rocstrap.configure(f"index-url={index}\npython-index={index}\n")
    rocstrap.prefix = on_machine(machine(root, "gfx1036", "gfx942"))
    rocstrap("install", "--gfx=gfx942", "--no-sync", "--venv=venv")
    return site


def about_python(rocstrap, *words, **variables):
    """The wheels' SDK is too small to pass the other checks."""
    found = rocstrap.findings("--no-probe", *words, **variables)
    return {name: text for name, text in found.items() if name.startswith(("python-", "gpu-", "library-mixed"))}


def test_a_hooked_environment_is_judged_by_what_it_gets(rocstrap, hooked, tmp_path):
    write(tmp_path, {"decoy/libamdhip64.so.7": library("libamdhip64.so.7")})
    rocstrap("install", "--gfx=gfx942", "--no-sync", "--rocm=7.14.0")
    assert about_python(rocstrap, "--venv=venv", LD_LIBRARY_PATH=tmp_path / "decoy") == {}
    assert "10.1.0 at" in rocstrap("doctor", "--no-probe", "--venv=venv", status=None).stdout
    assert "7.14.0 at" in rocstrap("doctor", "--no-probe", status=None, VIRTUAL_ENV=tmp_path / "venv").stdout

    (hooked / "jaxlib-0.11.2.dist-info").rename(hooked / "jaxlib-0.12.0.dist-info")
    assert "`import jax` fails" in about_python(rocstrap, "--venv=venv")["python-mismatch"]

    shutil.rmtree(rocstrap.home)
    found = rocstrap.findings("--venv=venv")
    assert "install --venv" in found["python-hook"]
    assert "plugin-missing" not in found

    shutil.rmtree(hooked / "jax")
    shutil.rmtree(hooked / "jax-0.11.2.dist-info")
    assert "uv add jax" in about_python(rocstrap, VIRTUAL_ENV=tmp_path / "venv")["python-no-jax"]


def test_what_the_hook_spares_jax_is_only_a_note(rocstrap, hooked, tmp_path):
    write(tmp_path, {"decoy/libamdhip64.so.7": library("libamdhip64.so.7")})
    decoy = {"LD_LIBRARY_PATH": tmp_path / "decoy"}
    outside = about_python(rocstrap, **decoy)
    inside = about_python(rocstrap, VIRTUAL_ENV=tmp_path / "venv", **decoy)
    for name in "gpu-mixed", "library-mixed":
        assert outside[name].startswith("warning")
        assert inside[name].startswith(f"note: JAX in {tmp_path}/venv is not affected")
    assert "shows it only gfx942" in inside["gpu-mixed"]


def test_rocm_path_does_not_reach_the_stores_rocm(rocstrap, hooked, tmp_path):
    write(tmp_path, amd_root("other"))
    assert "variable-stray" not in rocstrap.findings("--no-probe", ROCM_PATH=tmp_path / "other")
    assert "variable-stray" in rocstrap.findings("--no-probe", HIP_PATH=tmp_path / "other")


def test_a_stored_module_that_the_hook_could_not_load(rocstrap, hooked):
    (package,) = rocstrap.home.glob("wheels/*/files/jax_rocm10_plugin")
    package.chmod(0o755)
    write(package, {"_sparse.so": library(needs=("libhipsparse.so.99",))})
    assert "libhipsparse.so.99 is missing" in about_python(rocstrap, "--venv=venv")["python-module"]


def test_a_hook_that_has_lost_a_file_is_not_silent(rocstrap, hooked, tmp_path):
    """Clusters purge files that nobody has read, and Python reads only the bytecode of this one."""
    (hooked / "_rocstrap_hook/__init__.py").unlink()
    assert "__init__.py is missing" in about_python(rocstrap, "--venv=venv")["python-hook"]
    started = subprocess.run([tmp_path / "venv/bin/python", "-c", "pass"], capture_output=True, text=True)
    assert "rocstrap-hook.pth" in started.stderr


@pytest.fixture
def probed(rocstrap, root, tmp_path):
    """A real Python in ".venv", with the fake JAX and a plugin of its own."""
    site = make_venv(tmp_path / ".venv").relative_to(tmp_path)
    files = {
        f"{site}/jax/__init__.py": FAKE_JAX,
        f"{site}/jax_rocm7_plugin/_solver.py": "raise ImportError('libhipsparse.so.4: cannot open')",
        "jax.py": "raise SystemExit('the working directory was searched')",
    }
    write(tmp_path, {**amd_root(ROCM), **own_plugin(site, runpath=f"{tmp_path}/{ROCM}/lib"), **files})
    rocstrap.env["ROCM_PATH"] = tmp_path / ROCM
    rocstrap.prefix = on_machine(machine(root, "gfx942"))
    return rocstrap


def test_the_probe_passes_and_leaves_nothing(probed, tmp_path):
    answer = probed.json("doctor", "--venv=.venv")
    assert answer["python"] == f"{tmp_path}/.venv"
    assert answer["python_probe"] == "JAX 0.11.2 gave right numbers on a card"
    assert probed("doctor", "--venv=.venv").stdout.endswith("\nXLA works here, and JAX gets the GPU.\n")
    assert os.listdir(probed.env["TMPDIR"]) == []
    assert list(tmp_path.glob(".venv/**/__pycache__")) == []
    assert probed.json("doctor", "--venv=.venv", "--no-probe", FAKE_JAX="abort")["python_probe"] is None
    assert list(probed.findings("--venv=.venv", FAKE_JAX="cpu", JAX_PLATFORMS="cpu")) == ["jax-platforms"]


@pytest.mark.parametrize(
    ("fault", "finding", "evidence"),
    [
        ("cpu", "python-no-gpu", "CpuDevice(id=0)"),
        ("nan", "probe-wrong-numbers", "came out as nan"),
        ("raise", "probe-failed", "while starting JAX's backends: RuntimeError: out of luck"),
        ("abort", "probe-crashed", "(Aborted) while importing JAX"),
        ("hang", "probe-timeout", "after 1 seconds"),
        ("module", "python-loader", "jax_rocm7_plugin._solver: libhipsparse.so.4"),
    ],
)
def test_the_probe_fails(probed, fault, finding, evidence):
    found = probed.findings("--venv=.venv", "--timeout", "1" if fault == "hang" else "60", FAKE_JAX=fault)
    assert list(found) == [finding]
    assert evidence in found[finding]


def test_an_environment_whose_python_is_gone(probed, tmp_path):
    (tmp_path / ".venv/bin/python").unlink()
    assert "make the environment again" in probed.findings("--venv=.venv")["probe-failed"]
