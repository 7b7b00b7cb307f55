"""The kernel and the firmware against the GPUs and the ROCm, and what lies between GPUs."""

import json
import re

import pytest
from support import BUILD
from support.binaries import amd_root, device_libraries, library
from support.machines import TOPOLOGY
from support.remedies import ROCM, Scene
from support.remedies.kernel import FIXED_KERNEL, GIB, apu_memory, link, pci_device, with_rccl, with_rocm

FAKE = BUILD / "tests/fake_plugin.so"
TWO_RANKS = {"SLURM_STEP_NUM_TASKS": "2", "SLURM_PROCID": "0"}
MEC = "fw_version/mec_fw_version"


@pytest.fixture
def scene(rocstrap, root, request):
    return Scene(rocstrap, root, request)


def said(scene):
    """The findings, but for the invented ROCm's lack of code for the newer targets."""
    found = scene.rocstrap.findings(*scene.sysroot)
    found.pop("device-code-missing", None)
    return found


def severities(scene):
    return {name: text.partition(":")[0] for name, text in said(scene).items()}


def memory(scene):
    return scene.rocstrap.json("gpus", *scene.sysroot, status=None)["gpus"][0]["memory_bytes"] / GIB


@pytest.mark.parametrize(("properties", "expected"), [({}, ["kernel-too-old"]), (FIXED_KERNEL, [])])
def test_strix_halos_kernel_is_judged_by_the_fix_and_not_its_release(scene, properties, expected):
    scene.healthy("gfx1151", **properties)
    scene.write({"proc/sys/kernel/osrelease": "6.14.0-1018-oem\n"})
    assert list(said(scene)) == expected


@pytest.mark.parametrize(
    ("version", "too_old"),
    [
        *((version, True) for version in ("6.4.4", "7.1.1", "7.9.0", "7.10.0")),
        *((version, False) for version in ("7.2.0", "7.11.0", "10.0.0")),
    ],
)
def test_strix_halos_rocm(scene, version, too_old):
    scene.healthy("gfx1151", **FIXED_KERNEL)
    with_rocm(scene, version)
    assert ("rocm-too-old" in said(scene)) == too_old


@pytest.mark.parametrize(("version", "too_old"), [("7.11.0a20251218", True), ("7.11.0a20251219", False)])
def test_strix_halos_nightlies(scene, version, too_old):
    scene.machine("gfx1151", **FIXED_KERNEL)
    scene.write(amd_root("site/_rocm_sdk_core", "7.11.0", "7"))
    scene.write({f"site/rocm_sdk_core-{version}.dist-info/METADATA": ""})
    scene.env["ROCM_PATH"] = "/site/_rocm_sdk_core"
    assert ("rocm-too-old" in said(scene)) == too_old


@pytest.mark.parametrize("version", ["7", ""])
def test_a_rocm_of_unclear_release_is_not_called_too_old(scene, version):
    scene.machine("gfx1151", **FIXED_KERNEL)
    scene.write(amd_root("opt/rocm", hip="7") | {"opt/rocm/.info/version": f"{version}\n"})
    assert "rocm-too-old" not in said(scene)


def test_a_rocm_with_the_fix_backported_is_not_too_old(scene):
    scene.healthy("gfx1151", **FIXED_KERNEL)
    with_rocm(scene, "7.1.1")
    hsa = library("libhsa-runtime64.so.1", source='const char property[] = "cwsr_size";')
    scene.write({f"{ROCM}/lib/libhsa-runtime64.so.1": hsa})
    assert "rocm-too-old" not in said(scene)


@pytest.mark.parametrize(("value", "severity"), [("0", "note"), ("1", "warning")])
def test_strix_halos_old_kernel_does_no_harm_if_it_saves_no_waves(scene, value, severity):
    scene.healthy("gfx1151")
    scene.write({"sys/module/amdgpu/parameters/cwsr_enable": f"{value}\n"})
    assert said(scene)["kernel-too-old"].startswith(severity)


def test_a_new_kernel_with_an_old_driver_is_not_told_to_boot_a_new_kernel(scene):
    scene.healthy("gfx1151")
    scene.write({"proc/sys/kernel/osrelease": "6.19.2\n", "sys/module/amdgpu/version": "6.14.14\n"})
    assert "amdgpu-dkms has replaced" in said(scene)["kernel-too-old"]


def test_a_hidden_strix_halo_draws_nothing(scene):
    scene.healthy("gfx1100", "gfx1151")
    scene.env["ROCR_VISIBLE_DEVICES"] = "0"
    assert said(scene) == {}


@pytest.mark.parametrize(
    ("target", "version", "faulty"),
    [
        ("gfx1151", 0x83, True),
        ("gfx1150", 0x83, True),
        ("gfx1151", 0x80, False),
        ("gfx1151", 0x86, False),
        ("gfx1100", 0x83, False),
    ],
)
def test_the_withdrawn_scheduler_firmware(scene, target, version, faulty):
    scene.healthy(target, **FIXED_KERNEL)
    pci_device(scene, 0, {"fw_version/mes_fw_version": f"{version:#010x}"})
    assert list(said(scene)) == (["firmware-faulty"] if faulty else [])


@pytest.mark.parametrize(
    ("sizes", "usable", "advice"),
    [
        (dict(offered=62, reserved=1, shared=62), 62, "more, add `ttm.pages_limit=24379392`"),
        (dict(offered=62, reserved=1, shared=62, module="amdttm"), 62, "`amdttm.pages_limit="),
        (dict(offered=76, reserved=1, shared=76), 76, None),
        (dict(offered=500, reserved=1, shared=500), 124, None),
        # Either setting alone caps the pool. A limit that is high enough is left as it is.
        (dict(offered=62, reserved=1, shared=120), 62, "`ttm.pages_limit=24379392`"),
        (
            dict(offered=110, reserved=1, shared=32),
            32,
            "more, remove any setting of amdgpu's gttsize, and reboot. That allows 110.0",
        ),
        # The reserve is no part of the kernel's RAM.
        (dict(offered=96, reserved=96, shared=15, ram=30), 96, None),
        (dict(offered=95, reserved=96, shared=15, limit=15, ram=30), 95, None),
        (dict(offered=64, reserved=64, shared=31, ram=62), 64, "has 126.0 GiB"),
        (dict(offered=47, reserved=32, shared=47, ram=94), 47, "smallest, add `ttm.pages_limit=24772608`"),
        # The reserve lies idle.
        (dict(offered=15, reserved=96, shared=15, ram=30, kernel="6.14.0"), 15, "reserve, boot Linux 6.16.9"),
        (dict(offered=90, reserved=96, shared=90, ram=30, kernel="6.14.0"), 30, "reserve, boot Linux 6.16.9"),
        (dict(offered=110, reserved=96, shared=110, ram=30), 30, "reserve, remove the settings"),
        # Only the driver's age keeps it from a larger pool.
        (dict(offered=2, reserved=2, shared=62, kernel="6.8.0-51-generic"), 2, "Linux 6.10"),
        (dict(offered=2, reserved=2, shared=62, kernel="5.14.0", module="amdttm"), 2, "Linux 6.10"),
        (dict(offered=16, reserved=16, shared=15, ram=30, kernel="6.9.8"), 16, "Linux 6.10"),
        (dict(offered=16, reserved=16, shared=15, ram=30, kernel="6.9.9-200.fc40.x86_64"), 16, "`ttm.pages_limit="),
        (dict(offered=16, reserved=16, shared=15, ram=30, kernel="6.8.0", module="amdttm"), 16, "`amdttm.pages_limit="),
    ],
)
def test_an_apus_memory(scene, sizes, usable, advice):
    scene.healthy("gfx1151", **FIXED_KERNEL)
    apu_memory(scene, **sizes)
    assert memory(scene) == usable
    if advice:
        assert advice in said(scene)["apu-memory"]
    else:
        assert said(scene) == {}


@pytest.mark.parametrize(("limit", "short"), [(250, True), (376, False)])
def test_mi300as_are_judged_by_the_limit_that_they_share(scene, limit, short):
    scene.healthy(*["gfx942"] * 4, device_id=0x74A0)
    apu_memory(scene, offered=limit // 4, reserved=0, shared=limit, limit=limit, ram=502)
    assert memory(scene) == limit // 4
    assert ("apu-memory" in said(scene)) == short


def test_an_apu_of_unknown_size_draws_no_note(scene):
    scene.healthy("gfx1103", mem_banks_count=0)
    scene.write({"proc/meminfo": "MemTotal: 33554432 kB\n"})
    assert said(scene) == {}


def test_a_card_that_xla_refuses_is_not_taken_for_an_apu(scene):
    scene.healthy("gfx1010")
    apu_memory(scene, offered=8, reserved=8, shared=62)
    assert "apu-memory" not in said(scene)


def test_the_memory_of_an_apu_beside_a_card_is_no_concern(scene):
    scene.healthy("gfx1103", "gfx1100")
    apu_memory(scene, offered=62, reserved=1, shared=62)
    assert "apu-memory" not in said(scene)


@pytest.mark.parametrize(("kernel", "limit", "usable"), [("6.10.0", 40, 30), ("6.10.0", 20, 20), ("6.8.0", 40, 1)])
def test_an_apu_without_kfd_counts_its_shared_pool(scene, kernel, limit, usable):
    scene.write({"sys/module/ttm/parameters/pages_limit": f"{limit * GIB // 4096}\n"})
    scene.write({"proc/sys/kernel/osrelease": f"{kernel}\n"})
    sizes = {"mem_info_vram_total": GIB, "mem_info_gtt_total": 30 * GIB}
    block = {f"ip_discovery/die/0/GC/0/{key}": value for key, value in dict(major=11, minor=5, revision=0).items()}
    pci_device(scene, 0, sizes | block)
    assert memory(scene) == usable


def test_a_cards_memory_is_its_own(scene):
    scene.healthy("gfx1100")
    apu_memory(scene, offered=24, reserved=23, shared=8)
    assert memory(scene) == 24
    assert said(scene) == {}


@pytest.mark.parametrize(
    ("target", "version", "refused"),
    [("gfx942", 176, True), ("gfx942", 177, False), ("gfx950", 23, True), ("gfx950", 24, False), ("gfx90a", 1, False)],
)
def test_rccls_firmware_floor(scene, target, version, refused):
    with_rccl(scene, target, target)
    for index in 0, 1:
        pci_device(scene, index, {MEC: f"{version:#010x}"})
    assert list(said(scene)) == (["rccl-firmware"] if refused else [])


def test_rccl_must_be_able_to_read_the_firmwares_version(scene):
    with_rccl(scene, "gfx942", "gfx942")
    pci_device(scene, 0, {})
    scene.env["HSA_NO_SCRATCH_RECLAIM"] = "true"
    assert "cannot be read" in said(scene)["rccl-firmware"]


@pytest.mark.parametrize(("version", "refused"), [("6.4.1", True), ("6.4.2", False)])
def test_rccl_distrusts_an_old_hip(scene, version, refused):
    with_rccl(scene, "gfx942", "gfx942")
    with_rocm(scene, version)
    assert (f"ROCm {version}" in said(scene).get("rccl-firmware", "")) == refused


def test_mi300as_need_rccls_firmware_and_nothing_of_pcie(scene):
    with_rccl(scene, "gfx942", "gfx942", device_id=0x74A0, fw_version=138)
    pci_device(scene, 0, {MEC: "0x8a", "iommu_group/type": "DMA"})
    link(scene, 1, flags=13)
    assert list(said(scene)) == ["rccl-firmware"]


def test_a_rocm_without_rccl_has_none_of_its_needs(scene):
    scene.healthy("gfx942", "gfx942", fw_version=100)
    scene.env["HSA_ENABLE_IPC_MODE_LEGACY"] = "1"
    assert said(scene) == {}


@pytest.mark.parametrize(
    ("version", "variables", "driver", "severity"),
    [
        ("7.2.0", {}, None, None),
        ("7.2.0", {"HSA_ENABLE_IPC_MODE_LEGACY": "1"}, None, "warning"),
        ("7.2.0", {"HSA_ENABLE_IPC_MODE_LEGACY": "1"}, "6.16.6", None),
        ("7.2.0", {"HSA_ENABLE_IPC_MODE_LEGACY": "1", "NCCL_P2P_DISABLE": "1"}, None, None),
        ("7.1.0", {}, None, None),
        ("6.2.4", {}, None, None),
        ("7.0.2", {}, None, "note"),
        ("7.0.2", TWO_RANKS, None, "warning"),
        ("7.0.2", {"HSA_ENABLE_IPC_MODE_LEGACY": "0"}, None, None),
    ],
)
def test_legacy_ipc_needs_amds_build_of_the_driver(scene, version, variables, driver, severity):
    with_rccl(scene, "gfx1100", "gfx1100")
    with_rocm(scene, version)
    scene.env |= variables
    if driver:
        scene.write({"sys/module/amdgpu/version": f"{driver}\n"})
    assert severities(scene).get("rccl-ipc") == severity


def test_one_gpu_needs_rccl_only_among_ranks(scene):
    with_rccl(scene, "gfx942", fw_version=100)
    pci_device(scene, 0, {MEC: "0x64", "iommu_group/type": "DMA"})
    link(scene, 1, flags=13)
    assert severities(scene) == {"pcie-atomics": "note"}
    scene.env |= TWO_RANKS | {"SLURM_STEP_NUM_TASKS": "1"}
    assert severities(scene) == {"pcie-atomics": "note"}
    scene.env |= TWO_RANKS
    assert severities(scene) == dict.fromkeys(["rccl-firmware", "iommu-translates", "pcie-atomics"], "warning")


def test_a_card_and_an_integrated_gpu_are_no_pair(scene):
    scene.healthy("gfx1100", "gfx1103")
    pci_device(scene, 0, {"iommu_group/type": "DMA-FQ"})
    assert "iommu-translates" not in said(scene)


def test_without_pci_in_sysfs_the_render_node_leads_to_the_device(scene):
    scene.healthy("gfx90a", "gfx90a")
    scene.write({"sys/class/drm/renderD129/device/iommu_group/type": "DMA\n"})
    assert "0000:04:00.0" in said(scene)["iommu-translates"]


@pytest.mark.parametrize("flags", [5, 9])
def test_atomics_of_both_widths_are_needed(scene, flags):
    scene.healthy("gfx1201", "gfx1201")
    link(scene, 2, flags=flags)
    assert list(said(scene)) == ["pcie-atomics"]


def test_rccl_alone_is_spared_by_its_variable(scene):
    scene.healthy("gfx90a", "gfx90a")
    pci_device(scene, 0, {"iommu_group/type": "DMA-FQ"})
    scene.env["NCCL_P2P_DISABLE"] = "1"
    assert severities(scene) == {"iommu-translates": "note"}


@pytest.mark.parametrize(("words", "remedy"), [("amd_iommu=pt", "Add `iommu=pt`"), ("iommu=pt", "all the same")])
def test_iommus_remedy_allows_for_the_command_line(scene, words, remedy):
    scene.healthy("gfx90a", "gfx90a")
    pci_device(scene, 0, {"iommu_group/type": "DMA-FQ"})
    scene.write({"proc/cmdline": f"ro {words}\n"})
    assert remedy in said(scene)["iommu-translates"]


def test_an_iommu_that_passes_through_is_fine_without_the_parameter(scene):
    scene.healthy("gfx90a", "gfx90a")
    pci_device(scene, 0, {"iommu_group/type": "identity"})
    assert said(scene) == {}


@pytest.mark.parametrize("how", [dict(flags=3), dict(flags=13, to=1), dict(flags=13, kind=11)])
def test_only_the_pcie_link_to_the_processor_needs_atomics(scene, how):
    scene.healthy("gfx1201", "gfx1201")
    link(scene, 2, **how)
    assert said(scene) == {}


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"SLURM_STEP_NODELIST": "n1", "SLURM_LOCALID": "1"}, []),
        ({"SLURM_STEP_NODELIST": "n1", "SLURM_LOCALID": "2"}, ["rank-beyond-gpus"]),
        ({"SLURM_LOCALID": "2"}, []),
        ({"SLURM_STEP_NODELIST": "n1", "SLURM_LOCALID": "2", "JAX_LOCAL_DEVICE_IDS": "0,1"}, []),
        ({"JAX_LOCAL_DEVICE_IDS": "2,1"}, ["rank-beyond-gpus"]),
        ({"OMPI_COMM_WORLD_LOCAL_RANK": "2"}, ["rank-beyond-gpus"]),
    ],
)
def test_a_local_rank_beyond_the_visible_gpus(scene, variables, expected):
    scene.healthy("gfx942", "gfx942")
    scene.env |= variables
    assert list(said(scene)) == expected


def test_a_local_rank_beyond_the_gpus_is_a_warning_only_for_jax(scene):
    scene.healthy("gfx942")
    scene.env |= {"OMPI_COMM_WORLD_LOCAL_RANK": "1"}
    assert severities(scene)["rank-beyond-gpus"] == "note"
    site = "venv/lib/python3.12/site-packages"
    scene.write({f"{site}/{name}-0.9.1.dist-info/METADATA": "" for name in ("jax", "jaxlib")})
    scene.write({"venv/pyvenv.cfg": "home = /usr/bin\n"})
    scene.env["VIRTUAL_ENV"] = "/venv"
    assert severities(scene)["rank-beyond-gpus"] == "warning"


@pytest.mark.parametrize(
    ("text", "finding", "remedy"),
    [
        ("Memory access fault by GPU node-1 (Agent handle: 0x1) on address 0x1000.", "gpu-fault", "firmware"),
        ("HW Exception by GPU node-1 (Agent handle: 0x1) reason :GPU Hang", "gpu-fault", "dmesg"),
        ("Memory Fault Error [host: n1, GPU index: 0]", "gpu-fault", "dmesg"),
        ("aborting with error : HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION", "gpu-fault", "dmesg"),
        ("Queue 0x1 aborting with error : HSA_STATUS_ERROR_INVALID_ISA", "gpu-fault", "HSA_OVERRIDE_GFX_VERSION"),
        ("Queue 0x1 Aborting with error : HSA_STATUS_ERROR_OUT_OF_RESOURCES", "out-of-memory", "lower XLA_PYTHON"),
        ("HIP error: invalid device function", "device-code-missing", "rocstrap install"),
        ("Pcie atomics not enabled, hostcall not supported", "pcie-atomics", "slot"),
        ("failed to synchronize stream: ROCM_ERROR_ILLEGAL_ADDRESS", "gpu-fault", "dmesg"),
        ("could not record event: HIP_ERROR_LaunchFailure", "gpu-fault", "cwsr_enable=0"),
        ("Failed to launch ROCm kernel: fusion: hipError_t(401)", "pcie-atomics", "slot"),
        ("NCCL WARN hipIpcGetMemHandle failed : invalid argument", "rccl-ipc", "HSA_ENABLE_IPC_MODE_LEGACY=0"),
        ("RCCL operation failed: unhandled system error", "rccl-failed", "export HSA_NO_SCRATCH_RECLAIM=1"),
        ("[FATAL ERROR]: HSA_NO_SCRATCH_RECLAIM=1 must be set", "rccl-firmware", "export HSA_NO_SCRATCH_RECLAIM=1"),
        ("NCCL WARN HIP failure 'the operation cannot be performed in the present state'", "pcie-atomics", "slot"),
    ],
)
def test_a_failure_is_named_with_its_remedy(rocstrap, text, finding, remedy):
    error = json.loads(rocstrap("devices", "--json", "--plugin", FAKE, FAKE_PLUGIN=text, status=1).stdout)["error"]
    assert error["finding"] == finding
    assert remedy in error["remedy"]


def failure_on(scene, fault):
    """The error of a plugin that fails in that way on the invented machine."""
    scene.write(device_libraries(f"{ROCM}/amdgcn/bitcode", "20.0.0git", ["1151", "1201"]))
    scene.write({f"{ROCM}/lib/xla_rocm_plugin.so": FAKE.read_bytes()})
    scene.move_in()
    scene.env |= {"ROCM_PATH": scene.root / ROCM, "ROCM_LIBRARY_PATH": scene.root / ROCM / "lib"}
    return scene.rocstrap.json("devices", FAKE_PLUGIN=fault, status=1)["error"]


@pytest.mark.parametrize(
    ("fault", "suspected"), [("segv", True), ("Memory access fault by GPU node-1", True), ("some other error", False)]
)
def test_a_crash_on_strix_halo_names_the_old_kernel(scene, fault, suspected):
    scene.healthy("gfx1151")
    error = failure_on(scene, fault)
    assert ("[kernel-too-old]" in error["message"]) == suspected
    assert error["remedy"].startswith("Boot Linux 6.18.4") == suspected


def test_a_crash_on_strix_halo_names_each_suspect_that_is_not_worked_around(scene):
    scene.healthy("gfx1151")
    with_rocm(scene, "7.1.1")
    scene.write({"sys/module/amdgpu/parameters/cwsr_enable": "0\n"})
    scene.write({"sys/class/drm/renderD128/device/fw_version/mes_fw_version": "0x00000083\n"})
    message = failure_on(scene, "segv")["message"]
    assert re.findall(r"\[([a-z-]+)\]", message) == ["rocm-too-old", "firmware-faulty"]


def test_an_apu_that_runs_out_of_memory_is_told_its_limit(scene):
    scene.healthy("gfx1151", **FIXED_KERNEL)
    # The RAM is this machine's own.
    scene.write({f"{TOPOLOGY}/nodes/1/mem_banks/0/properties": f"heap_type 1\nsize_in_bytes {GIB // 2}\n"})
    error = failure_on(scene, "Out of memory")
    assert error["finding"] == "out-of-memory"
    assert "can use only 0.5 GiB" in error["message"]
    assert "pages_limit" in error["remedy"]
    assert "smaller arrays" in error["remedy"]


def test_a_refused_collective_names_the_card_without_atomics(scene):
    scene.healthy("gfx1201", "gfx1201")
    link(scene, 2, flags=13)
    error = failure_on(scene, "NCCL WARN HIP failure 'the operation cannot be performed in the present state'")
    assert "gfx1201 at 0000:04:00.0" in error["message"]


def test_rccls_vague_failure_names_the_old_firmware(scene):
    with_rccl(scene, "gfx942", "gfx942", fw_version=138)
    assert "MEC firmware 138" in failure_on(scene, "unhandled system error")["message"]


def test_selftest_gives_the_remedy_of_a_known_cause(rocstrap):
    done = rocstrap("selftest", "--plugin", FAKE, FAKE_PLUGIN="unhandled system error", status=1)
    assert "export HSA_NO_SCRATCH_RECLAIM=1" in done.stdout
