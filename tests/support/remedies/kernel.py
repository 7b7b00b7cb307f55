"""The kernel, the firmware, and what lies between GPUs."""

import re

from support.binaries import amd_root, libraries
from support.machines import TOPOLOGY
from support.remedies import ROCM, advice, case
from support.wheels import release

GIB = 1 << 30
FIXED_KERNEL = {"cwsr_size": 19185664, "ctl_stack_size": 16384}

advice("firmware-faulty", "takes other firmware, and a reboot")
advice("gpu-fault", "takes another kernel or other firmware")
advice("rccl-failed", "only a collective draws it; tests/real_rocm/test_rccl.py follows it")


def pci_device(scene, index, files):
    """Writes files of that GPU's PCI device."""
    identity = {"vendor": "0x1002", "class": "0x030000", "uevent": "DRIVER=amdgpu"}
    folder = f"sys/bus/pci/devices/0000:{3 + index:02x}:00.0"
    scene.write({f"{folder}/{name}": f"{value}\n" for name, value in (identity | files).items()})


def link(scene, node, flags, kind=2, to=0):
    scene.write({f"{TOPOLOGY}/nodes/{node}/io_links/0/properties": f"type {kind}\nnode_to {to}\nflags {flags}\n"})


def with_rccl(scene, *targets, **properties):
    scene.healthy(*targets, **properties)
    scene.write(libraries(f"{ROCM}/lib", "librccl.so.1"))


def with_rocm(scene, version):
    """Makes the healthy machine's ROCm one of that release."""
    scene.remove(ROCM + "/lib/libamdhip64.so.7.2.70200", ROCM + "/lib/libamdhip64.so.7")
    scene.write(libraries(f"{ROCM}/lib", "libamdhip64.so.7"))
    scene.write({f"{ROCM}/.info/version": f"{version}\n"})


def apu_memory(scene, offered, reserved, shared, ram=124, module="ttm", kernel="6.19.2", limit=None):
    """The sizes are in GiB. `offered` is what KFD says, and `limit` is TTM's, which is that or else the pool's size."""
    limit = limit or (shared if offered == reserved else offered)
    pci_device(scene, 0, {"mem_info_vram_total": reserved * GIB, "mem_info_gtt_total": shared * GIB})
    scene.write(
        {
            f"{TOPOLOGY}/nodes/1/mem_banks/0/properties": f"heap_type 1\nsize_in_bytes {offered * GIB}\n",
            "proc/meminfo": f"MemTotal:       {ram << 20} kB\nMemFree:        1024 kB\n",
            "proc/sys/kernel/osrelease": f"{kernel}\n",
            f"sys/module/{module}/parameters/pages_limit": f"{limit * GIB // 4096}\n",
        }
    )


@case("rocm-too-old", run="rocstrap install")
def strix_halo_with_rocm_7_1(scene):
    scene.machine("gfx1151", **FIXED_KERNEL)
    scene.write(amd_root("opt/rocm-7.1.1", "7.1.1", "7.1.70101"))
    scene.offer(release("10.1.0", targets=["gfx1151"]))


@case("apu-memory")
def half_of_the_ram(scene):
    scene.healthy("gfx1151", **FIXED_KERNEL)
    apu_memory(scene, offered=62, reserved=1, shared=62)

    def reboot(remedy):
        limit = int(re.search(r"`ttm\.pages_limit=(\d+)`", remedy)[1]) * 4096 // GIB
        apu_memory(scene, offered=limit, reserved=1, shared=limit)

    return reboot


@case("apu-memory")
def reserve_of_half_the_machine(scene):
    scene.healthy("gfx1151", **FIXED_KERNEL)
    apu_memory(scene, offered=64, reserved=64, shared=31, ram=62)

    def reboot(remedy):
        assert "BIOS to its smallest" in remedy
        limit = int(re.search(r"`ttm\.pages_limit=(\d+)`", remedy)[1]) * 4096 // GIB
        apu_memory(scene, offered=limit, reserved=1, shared=limit, ram=125)

    return reboot


@case("kernel-too-old")
def strix_halo_that_keeps_its_kernel(scene):
    scene.healthy("gfx1151")

    def reboot(remedy):
        name, value = re.search(r"`amdgpu\.(\w+)=(\d+)`", remedy).groups()
        scene.write({f"sys/module/amdgpu/parameters/{name}": f"{value}\n"})

    return reboot


@case("rccl-ipc", run="export")
def legacy_ipc_on_the_kernels_own_driver(scene):
    with_rccl(scene, "gfx1100", "gfx1100")
    scene.env["HSA_ENABLE_IPC_MODE_LEGACY"] = "1"


@case("rccl-firmware", run="export")
def old_firmware(scene):
    with_rccl(scene, "gfx950", "gfx950", fw_version=14)


@case("iommu-translates", run="export")
def translating_iommu(scene):
    scene.healthy("gfx90a", "gfx90a")
    pci_device(scene, 1, {"iommu_group/type": "DMA-FQ"})


@case("iommu-translates", run="export")
def translating_despite_the_parameter(scene):
    translating_iommu(scene)
    scene.write({"proc/cmdline": "ro iommu=pt\n"})


@case("pcie-atomics", run="export")
def card_behind_the_chipset(scene):
    scene.healthy("gfx1201", "gfx1201", "gfx1201")
    link(scene, 2, flags=13)
    scene.env["HIP_VISIBLE_DEVICES"] = "2,1,0"


@case("rank-beyond-gpus", run="export")
def one_gpu_for_each_task(scene):
    scene.healthy("gfx942")
    scene.env |= {"SLURM_STEP_NODELIST": "n1", "SLURM_LOCALID": "1"}
