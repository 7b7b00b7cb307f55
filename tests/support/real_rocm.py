"""A simulated machine with a real ROCm: Debian's ROCm 7 and AMD's plugin, over the mock of the driver.

Debian's packages are laid over /usr in a private mount namespace, so the caller's files and programs stay in reach.
"""

import os
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from support import BUILD, debian_rocm, kfd, real_wheel, simulated, write
from support.cache import cached
from support.command import Rocstrap
from support.machines import TOPOLOGY, complete, machine, text_of
from support.mocks import MOCKS, build_stand_in, imports, on_machine
from support.wheels import publish

PLUGIN = "jax_rocm10_pjrt"
HANDLERS = "jax_rocm10_plugin"
LIBRARIES = "usr/lib/x86_64-linux-gnu"
# That plugin is for ROCm 10, and links to AMD's private copies of libdrm and libnuma, which it never calls here.
ABSENT_LIBRARIES = re.compile("sysdeps")

# With this capability the runtime shows host memory to the GPU at the CPU's address, which is all that the mock models.
SHARED_VIRTUAL_MEMORY = 0x8000000
SRAM_ECC = 0x4000000
CAPABILITIES = 0x2280 | SHARED_VIRTUAL_MEMORY
COMMON_PROPERTIES = {
    "capability": CAPABILITIES,
    "max_engine_clk_fcompute": 2100,
    "num_xcc": 1,
    "domain": 0,
    "hive_id": 0,
}
PROPERTIES = {
    "gfx942": {
        "capability": CAPABILITIES | SRAM_ECC,
        "simd_per_cu": 4,
        "max_waves_per_simd": 8,
        "array_count": 4,
        "simd_arrays_per_engine": 1,
    },
    "gfx1100": {},
}
CARD = {
    "vendor": "0x1002",
    "device": "0x74a1",
    "subsystem_vendor": "0x1002",
    "subsystem_device": "0x74a1",
    "class": "0x120000",
    "numa_node": "0",
    "max_link_speed": "32.0 GT/s PCIe",
    "max_link_width": "16",
    # With old or unknown firmware, RCCL refuses a gfx942 unless HSA_NO_SCRATCH_RECLAIM is set.
    "fw_version/mec_fw_version": "0x000001f4",
}
VARIABLES = {
    # The mock has no copy engine.
    "HSA_ENABLE_SDMA": "0",
    # Debian leaves out the assembly kernels of MIOpen. This is the doctor's remedy.
    "MIOPEN_DEBUG_GCN_ASM_KERNELS": "0",
    # RCCL listens on sockets, and its monitoring service on a fixed port.
    "NCCL_SOCKET_IFNAME": "lo",
    "NCCL_RAS_ENABLE": "0",
    # Autotuning runs each candidate kernel, which takes the simulator minutes.
    "XLA_FLAGS": "--xla_gpu_autotune_level=0",
}

# The words that give a command a network of its own, with only a loopback device.
OWN_NETWORK = ["unshare", "--net", "sh", "-c", 'PATH=$PATH:/usr/sbin ip link set lo up && exec "$@"', "sh"]


def build_absent_libraries(folder):
    with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(real_wheel(PLUGIN)) as wheel:
        (member,) = [name for name in wheel.namelist() if name.endswith(".so")]
        wanted = imports(wheel.extract(member, scratch))
    for name in filter(ABSENT_LIBRARIES.search, wanted):
        # imports() cannot tell whose an unversioned symbol is, and they are the real libraries'.
        build_stand_in(folder / name, {**wanted[name], "": []})


def with_layers(debian, local, loader_cache):
    return [MOCKS / "with-layers", f"{debian}/usr:{local}/usr", loader_cache]


def fill_local_layer(local, debian, as_shipped):
    (local / "usr").mkdir()
    debian_rocm.hide_installed_files(local)
    if not as_shipped:
        build_absent_libraries(local / LIBRARIES)
    ldconfig = ["/usr/sbin/ldconfig", "-X", "-C", local / "ld.so.cache"]
    subprocess.run([*with_layers(debian, local, "/etc/ld.so.cache"), *ldconfig], check=True)


def fetch_debians_rocm(folder):
    print(f"dev: unpacking Debian's ROCm in {folder} (4.4 GB on disk)", file=sys.stderr)
    debian_rocm.unpack(folder)


def with_debians_rocm(as_shipped=False):
    """The words that run a command with Debian's ROCm in /usr, in place of any that is installed.

    Unless `as_shipped`, ABSENT_LIBRARIES are added.
    """
    debian = cached("real-rocm", debian_rocm.PACKAGES, fetch_debians_rocm)
    ingredients = [debian / "packages", Path("/var/lib/dpkg/status"), Path(debian_rocm.__file__), Path(__file__)]
    local = cached(
        "real-rocm-layers", [*ingredients, as_shipped], lambda top: fill_local_layer(top, debian, as_shipped)
    )
    return with_layers(debian, local, local / "ld.so.cache")


def add_card(root, index):
    """The GPU as a PCI device. RCCL reads its firmware's version and its links there, partly through ROCm SMI."""
    bus = f"0000:{3 + index:02x}"
    # on-machine mounts only the virtual devices.
    bridge = f"devices/virtual/pci0000:00/0000:00:{1 + index:02x}.0"
    device = f"{bridge}/{bus}:00.0"
    files = {f"{device}/{name}": f"{value}\n" for name, value in CARD.items()}
    files[f"{bridge}/pci_bus/{bus}/cpuaffinity"] = "3\n"
    files[f"class/pci_bus/{bus}"] = f"-> ../../{bridge}/pci_bus/{bus}"
    for name in f"card{index}", f"renderD{128 + index}":
        files[f"{device}/drm/{name}/device"] = "-> ../.."
        files[f"class/drm/{name}"] = f"-> ../../{device}/drm/{name}"
    write(root / "sys", files)


def fill_machine(root, gpus):
    machine(root, *gpus, **COMMON_PROPERTIES)
    for node, target in enumerate(gpus, start=1):
        # Of two lines with one name, complete() keeps the later.
        with (root / TOPOLOGY / f"nodes/{node}/properties").open("a") as properties:
            properties.write(text_of(PROPERTIES[target]))
        add_card(root, node - 1)
    complete(root)
    # ROCm SMI does not start if a node lacks one of these.
    for node in (root / TOPOLOGY / "nodes").iterdir():
        (node / "name").write_text("ip discovery\n")
        (node / "io_links").mkdir(exist_ok=True)
        (node / "p2p_links").mkdir(exist_ok=True)
    # The first use adds files to its /dev, which must not happen side by side.
    subprocess.run([*on_machine(root), "true"], check=True)


def sysroot(gpus):
    for target in gpus:
        if target not in PROPERTIES:
            raise SystemExit(f"the real ROCm runs on {' and '.join(PROPERTIES)} in their default modes, not {target}")
    ingredients = [*gpus, Path(__file__), Path(__file__).with_name("machines.py")]
    return cached("real-rocm-machines", ingredients, lambda folder: fill_machine(folder, gpus))


def driver_mock():
    def build(folder):
        kfd.build_executing_kfdmock(folder / "kfdmock.so")

    return cached("real-rocm-drivers", [*kfd.FLAGS, *kfd.executing_sources()], build) / "kfdmock.so"


def store(prefix):
    """The home in which the plugin, paired with the ROCm that `prefix` brings, is the current environment."""
    wheels = [real_wheel(PLUGIN), real_wheel(HANDLERS)]

    def install(folder):
        rocstrap = Rocstrap(folder)
        rocstrap.prefix = prefix
        index = publish(folder / "index", wheels)
        rocstrap("install", "--plugin-only", "--rocm", simulated.ROCM, "--no-sync", "--index-url", index)
        (folder / "installed").write_text(os.readlink(folder / "store/current"))

    folder = cached("real-rocm-stores", [Path(__file__), *(wheel.name for wheel in wheels)], install)
    # An earlier command may have removed the environment, or chosen another.
    if not simulated.is_installed(folder):
        install(folder)
    return folder / "store"


def enter(gpus):
    """The words that put a command on a machine with these targets, and the variables that it needs there."""
    prefix = [*on_machine(sysroot(gpus)), *with_debians_rocm()]
    return prefix, {**VARIABLES, "ROCSTRAP_HOME": store(prefix), "ROCSTRAP_CACHE": "off", "LD_PRELOAD": driver_mock()}


def enter_as_shipped(gpus):
    """As enter(), with nothing added to Debian's ROCm and nothing installed."""
    prefix = [*on_machine(sysroot(gpus)), *with_debians_rocm(as_shipped=True)]
    return prefix, {**VARIABLES, "LD_PRELOAD": driver_mock()}


def command(gpus, words, directory):
    """The argv that runs `words` in `directory` on such a machine, for a caller with this process's variables."""
    prefix, variables = enter(gpus)
    # Of two values for one flag, XLA takes the later.
    variables["XLA_FLAGS"] = f"{variables['XLA_FLAGS']} {os.environ.get('XLA_FLAGS', '')}".strip()
    variables["PATH"] = f"{BUILD}:{os.environ.get('PATH', os.defpath)}"
    variables["XDG_CONFIG_HOME"] = simulated.settings(os.environ)
    assignments = [f"{name}={value}" for name, value in variables.items()]
    start = ["env", f"--chdir={directory}", "--unset=ROCSTRAP_ENV", *assignments]
    # env would take a program whose path holds "=" for one more assignment.
    return [str(word) for word in [*prefix, *start, "sh", "-c", 'exec "$@"', "sh", *words]]
