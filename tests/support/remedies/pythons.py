"""JAX in a Python environment."""

import shutil

from support import venvs
from support.fake_jax import own_plugin
from support.remedies import case
from support.wheels import wheel

HEAVY = True


def venv(scene, *packages):
    """A real one, for which `rocstrap install --venv` works as printed."""
    top = scene.rocstrap.directory
    venvs.prepare(scene.rocstrap)
    scene.set(f"index-url={top}/amd\npython-index={top}/py")
    scene.machine()
    scene.move_in()
    made = venvs.Venv(scene.rocstrap, "my venv")
    if packages:
        made.add(*packages)
    scene.flags = ["--no-probe", f"--venv={made.path}"]
    return made


@case("python-no-jax")
def empty_environment(scene):
    venv(scene)


@case("python-no-plugin")
def plain_jax(scene):
    venv(scene, *venvs.jax_wheels("0.11.2"))


@case("python-hook", run="rocstrap install")
def store_is_gone(scene):
    venv(scene).install()
    shutil.rmtree(scene.rocstrap.home)


@case("python-mismatch", run="rocstrap install")
def jax_upgraded_under_the_hook(scene):
    made = venv(scene)
    made.install("--jax=0.11.2")
    made.add(*venvs.jax_wheels("0.12.0"))


@case("device-code-missing")
def hook_for_another_gpu(scene):
    made = venv(scene)
    scene.rocstrap("install", "--gfx=gfx1100", "--no-sync", f"--venv={made.path}")


@case("python-incomplete")
@case("python-loader")
def half_of_amds_packages(scene):
    files = own_plugin("site", major=10, runpath="/nowhere")
    name = "jax_plugins/xla_rocm10/xla_rocm_plugin.so"
    venv(scene, *venvs.jax_wheels("0.11.2"), wheel("jax-rocm10-pjrt", "0.11.2", {name: files[f"site/{name}"]}))


def add_variable(name, value):
    def arrange(scene):
        site = "venv/lib/python3.13/site-packages"
        scene.healthy()
        scene.write({"venv/pyvenv.cfg": "", **own_plugin(site)})
        scene.env.update({"VIRTUAL_ENV": "/venv", name: value})

    arrange.__name__ = f"{name}={value}"
    case("jax-platforms")(arrange)


add_variable("JAX_PLATFORMS", "cpu")
add_variable("JAX_PLATFORMS", "cpu,rocm")
add_variable("JAX_PLATFORMS", "ROCm, cpu")
add_variable("JAX_PLATFORMS", "gpu")
add_variable("JAX_PLATFORM_NAME", "cpu")
