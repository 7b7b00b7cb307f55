import json

import pytest
from support import SHARED, write
from support.machines import TOPOLOGY, capture, machine, staged_capture


def scan(rocstrap, root, **variables):
    return rocstrap.json("gpus", "--sysroot", root, status=None, **variables)["gpus"]


def indices(rocstrap, root, **variables):
    return [gpu["hip_index"] for gpu in scan(rocstrap, root, **variables)]


ANSWERS = {
    "mi210-8x-two-hives": ["gfx90a"] * 8,
    "mi300x-cpx-63": ["gfx942"] * 63,
    "mi308x-cpx-32": ["gfx942"] * 32,
    "vega10-2018-kernel": ["gfx900"] * 2,
    "mi300a-4x-spx": ["gfx942"] * 4,
    "zbook-w6600m-intel-igpu": ["gfx1032"],
    "thinkpad-p16s-apu": ["gfx1152"],
    "no-amd-intel-nvidia": [],
    "mixed-six-generations": ["gfx906", "gfx1102", "gfx1032", "gfx942", "gfx950", "gfx1201"],
    "rx7900xtx-node": ["gfx1100"],
    "drm-only-phoenix": ["gfx1103"],
    "drm-only-strixpoint": ["gfx1150"],
    "drm-only-radeon-driver": [None],
}


@pytest.mark.parametrize("name", ANSWERS)
def test_capture_gives_its_listed_answer(rocstrap, name):
    gpus = scan(rocstrap, capture(name))
    assert [gpu["gfx"] for gpu in gpus] == ANSWERS[name]
    assert all(gpu["hip_index"] is None and gpu["reason"] for gpu in gpus)
    assert {gpu["integrated"] for gpu in gpus if gpu["gfx"]} <= {any(w in name for w in ("apu", "mi300a", "drm-only"))}


def test_identities_are_those_that_the_runtime_printed(rocstrap):
    capture("mi210-8x-two-hives")
    for listing in (SHARED / "kfdmock/observed").glob("*.txt"):
        gpus = scan(rocstrap, capture(listing.name.split(".")[0]))
        ours = [[gpu["gfx"], gpu["uuid"], gpu["pci"], f"cus={gpu['compute_units']}"] for gpu in gpus]
        assert [row for row in ours if row[0] != "gfx950"] == [r.split()[1:5] for r in listing.read_text().splitlines()]


def test_partitions_memory_and_render_nodes(rocstrap):
    assert sorted(gpu["partitions"] for gpu in scan(rocstrap, capture("mi300x-cpx-63"))) == [7] * 7 + [8] * 56
    assert scan(rocstrap, capture("mi308x-cpx-32"))[5]["partition"] == 1
    assert {gpu["partitions"] for gpu in scan(rocstrap, capture("mi300a-4x-spx"))} == {1}
    (radeon,) = scan(rocstrap, capture("zbook-w6600m-intel-igpu"))
    assert (radeon["render_node"], radeon["family"]) == ("/dev/dri/renderD129", "gfx103X-all")
    assert round(radeon["memory_bytes"] / 2**30) == 8


def test_recorded_variable_cases(rocstrap, tmp_path):
    capture("mi210-8x-two-hives")
    roots, compared = {}, 0
    for line in (SHARED / "kfdmock/observed/env-cases.jsonl").read_text().splitlines():
        case = json.loads(line)
        name, variables = case["topology"], case["env"]
        # The recorded runtime is too old for gfx950 and gfx1152, and a sysroot has no cgroup.
        too_old = name.startswith(("mixed", "thinkpad")) and not any("OVERRIDE" in key for key in variables)
        if "KFDMOCK_DENY" in variables or too_old:
            continue
        if name not in roots:
            roots[name] = staged_capture(name, tmp_path / name)
        gpus = [gpu for gpu in scan(rocstrap, roots[name], **variables) if gpu["hip_index"] is not None]
        seen = [gpu for gpu in sorted(gpus, key=lambda gpu: gpu["hip_index"]) if gpu["effective_gfx"] != "gfx950"]
        assert [gpu["pci"] for gpu in seen] == (case["hip"] if isinstance(case["hip"], list) else []), case
        if name.startswith("mixed") and seen:
            assert [gpu["effective_gfx"] for gpu in seen] == [agent["gfx"] for agent in case["hsa"]]
        compared += 1
    assert compared > 55


def test_exit_status_and_quiet(rocstrap, root):
    assert "no AMD GPU" in rocstrap("gpus", "--sysroot", root, status=1).stderr
    machine(root, "gfx1100")
    assert rocstrap("gpus", "--quiet", f"--sysroot={root}/").stdout == ""
    hidden = rocstrap("gpus", "--sysroot", root, status=1, CUDA_VISIBLE_DEVICES="")
    assert "CUDA_VISIBLE_DEVICES='' selects no GPU" in hidden.stdout


def test_masks_compose(rocstrap, root):
    machine(root, *["gfx942"] * 4)
    assert indices(rocstrap, root, ROCR_VISIBLE_DEVICES="3,1", HIP_VISIBLE_DEVICES="1") == [None, 0, None, None]
    assert indices(rocstrap, root, ROCR_VISIBLE_DEVICES="3", CUDA_VISIBLE_DEVICES="3") == [None] * 4


def test_a_missing_render_node_renumbers_and_a_broken_one_stops_all(rocstrap, root):
    machine(root, "gfx90a", "gfx90a", "gfx90a")
    (root / "dev/dri/renderD128").unlink()
    assert indices(rocstrap, root) == [None, 0, 1]
    overridden = scan(rocstrap, root, HSA_OVERRIDE_GFX_VERSION_1="9.4.2")
    assert [gpu["effective_gfx"] for gpu in overridden] == ["gfx90a", "gfx942", "gfx90a"]
    (root / "dev/dri/renderD128").mkdir()
    assert "every GPU" in scan(rocstrap, root, ROCR_VISIBLE_DEVICES="1")[2]["reason"]


def test_an_unknown_target_is_kept_with_a_warning(rocstrap, root):
    done = rocstrap("gpus", "--sysroot", machine(root, "gfx1310"))
    assert "gfx1310" in done.stdout and "does not know gfx1310" in done.stderr


def test_names_and_other_drivers(rocstrap, root):
    machine(root, "gfx1100", device_id=0x744C)
    for address, kind, driver in (
        ("03:00.0", "030000", "amdgpu"),
        ("03:00.1", "040300", "snd"),
        ("44:00.0", "120000", "vfio-pci"),
    ):
        files = {"vendor": "0x1002\n", "device": "0x744c\n", "revision": "0xcc\n", "class": f"0x{kind}\n"}
        write(root / f"sys/bus/pci/devices/0000:{address}", {**files, "uevent": f"DRIVER={driver}\n"})
    write(root, {"usr/share/libdrm/amdgpu.ids": "# ids\n1.0.0\n744C,\tC8,\tBig\n744C,\tCC,\tSmall\n"})
    usable, passed_through = scan(rocstrap, root)
    assert usable["name"] == "Small" and "vfio-pci" in passed_through["reason"]


def test_wsl(rocstrap, root):
    assert rocstrap.json("gpus", "--sysroot", write(root, {"dev/dxg": ""}), status=1)["wsl"]


def test_links_resolve_inside_the_sysroot(rocstrap, root):
    machine(root, "gfx942", "gfx942")
    for minor, target in (128, "/dev/null"), (129, "/../../dev/kfd"):
        (root / f"dev/dri/renderD{minor}").unlink()
        write(root, {f"dev/dri/renderD{minor}": f"-> {target}"})
    write(root, {f"{TOPOLOGY}/nodes/3/properties": "-> properties"})
    assert indices(rocstrap, root) == [None, 0]
