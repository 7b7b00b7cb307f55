"""Our reading of sysfs and the variables, against the real HIP and HSA under the KFD mock."""

import os
import random
import subprocess

import pytest
from support.machines import complete, machine, staged_capture
from support.mocks import CONDA_ROCM, on_machine

POWERLESS = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]


@pytest.fixture
def both(rocstrap, kfdmock):
    """The PCI addresses in HIP's order: ours, then the real HIP's."""
    rocstrap.env["LD_PRELOAD"] = str(kfdmock / "kfdmock.so")

    def ask(root, wrapper=(), **variables):
        rocstrap.prefix = [*on_machine(root), *wrapper]
        gpus = [gpu for gpu in rocstrap.json("gpus", status=None, **variables)["gpus"] if gpu["hip_index"] is not None]
        words = [*rocstrap.prefix, kfdmock / "agents", "-", CONDA_ROCM / "lib/libamdhip64.so.6"]
        real = subprocess.run(words, env={**rocstrap.env, **variables}, capture_output=True, text=True).stdout
        assert real.startswith("hip"), real
        ours = [gpu["pci"] for gpu in sorted(gpus, key=lambda gpu: gpu["hip_index"])]
        return ours, [line.split()[1] for line in real.splitlines() if line.startswith("hip=")]

    return ask


def random_variables(dice, uuids):
    def item():
        if dice.random() < 0.7:
            return str(dice.randrange(dice.choice([2, 4, 9])))
        uuid = dice.choice(uuids)
        odd = ["", " 1", "1 ", "+1", "01", "0x2", "-1", "x", "1.0", "4294967297", "GPU-", "GPU-XX", '"1"', '"0']
        return dice.choice([uuid, uuid.upper(), uuid.lower(), uuid[: dice.randrange(4, 9)], *odd])

    def mask():
        text = ",".join(item() for _ in range(dice.choice([0, 1, 1, 2, 3, 4, 9])))
        return f'"{text}"' if dice.random() < 0.1 else text

    variables = {f"{layer}_VISIBLE_DEVICES": mask() for layer in ("ROCR", "HIP", "CUDA") if dice.random() < 0.45}
    for name in "HSA_OVERRIDE_GFX_VERSION", f"HSA_OVERRIDE_GFX_VERSION_{dice.randrange(6)}":
        if dice.random() < 0.15:
            variables[name] = dice.choice(["9.0.10", "9.0.8", " 9.4.2", "0.0.0", "13.0.0", "13.0.0", "9.0.a", ""])
    if dice.random() < 0.2:
        variables["KFDMOCK_DENY"] = f"{dice.randrange(2, 6)},{dice.randrange(4, 10)}"
    return variables


@pytest.mark.parametrize(("name", "rounds"), [("mi210-8x-two-hives", 250), ("mi308x-cpx-32", 30)])
def test_random_variables_give_hips_own_list(rocstrap, both, root, name, rounds):
    staged_capture(name, root)
    uuids = [gpu["uuid"] for gpu in rocstrap.json("gpus", "--sysroot", root)["gpus"]]
    dice, answers = random.Random(name), set()
    for _ in range(rounds):
        variables = random_variables(dice, uuids)
        ours, real = both(root, **variables)
        assert ours == real, variables
        answers.add(tuple(real))
    assert len(answers) > rounds / 10


def deny(path):
    os.chown(path, 1, 4711)
    path.chmod(0o660)


WAYS_TO_VANISH = {
    "no kfd": (lambda root: (root / "dev/kfd").unlink(), {}, "device-missing"),
    "kfd denied": (lambda root: deny(root / "dev/kfd"), {}, "device-denied"),
    "no render node": (lambda root: [p.unlink() for p in root.glob("dev/dri/*")], {}, "device-missing"),
    "one node denied": (lambda root: deny(root / "dev/dri/renderD129"), {"ROCR_VISIBLE_DEVICES": "0"}, "device-denied"),
    "cgroup": (None, {"KFDMOCK_DENY": "1,2"}, "device-cgroup"),
    "empty rocr": (None, {"ROCR_VISIBLE_DEVICES": ""}, "mask-hides-all"),
    "empty item": (None, {"ROCR_VISIBLE_DEVICES": "0,,1"}, "mask-malformed"),
    "quoted": (None, {"ROCR_VISIBLE_DEVICES": '"1"'}, "mask-hides-all"),
    "shared uuid prefix": (None, {"ROCR_VISIBLE_DEVICES": "GPU-abc"}, "mask-hides-all"),
    "all": (None, {"HIP_VISIBLE_DEVICES": "all"}, "mask-hides-all"),
    "blanks": (None, {"HIP_VISIBLE_DEVICES": " 1 , 0"}, "mask-hides-all"),
    "empty cuda": (None, {"CUDA_VISIBLE_DEVICES": ""}, "mask-hides-all"),
    "stacked": (None, {"ROCR_VISIBLE_DEVICES": "1", "CUDA_VISIBLE_DEVICES": "1"}, "mask-stacked"),
    "empty override": (None, {"HSA_OVERRIDE_GFX_VERSION": ""}, "override-malformed"),
    "malformed override": (None, {"HSA_OVERRIDE_GFX_VERSION_2": "10.3"}, "override-malformed"),
    "unknown override": (None, {"HSA_OVERRIDE_GFX_VERSION": "13.0.0"}, "override-unknown"),
}


@pytest.mark.parametrize("way", WAYS_TO_VANISH)
def test_each_way_to_vanish_has_its_finding(rocstrap, both, root, way):
    change, variables, expected = WAYS_TO_VANISH[way]
    complete(machine(root, "gfx90a", "gfx90a"))
    assert len(both(root, POWERLESS)[1]) == 2
    if change:
        change(root)
    assert both(root, POWERLESS, **variables) == ([], [])
    assert rocstrap.findings("--no-probe", **variables)[expected].startswith("error")


def test_check_hsa_explains_a_runtime_that_is_too_old(rocstrap, kfdmock, root):
    rocstrap.prefix = on_machine(staged_capture("mixed-six-generations", root))
    words, variables = ("gpus", "--check-hsa", "--rocm-path", CONDA_ROCM), {"LD_PRELOAD": kfdmock / "kfdmock.so"}
    check = rocstrap.json(*words, **variables)["hsa"]
    assert len(check["agents"]) == 5 and len(check["differences"]) == 1 and "omits gfx950" in check["differences"][0]
    assert rocstrap.json(*words, ROCR_VISIBLE_DEVICES="1,0", **variables)["hsa"]["differences"] == []
    assert "hsa_init fails" in rocstrap(*words, status=1, KFDMOCK_FAIL="0x15", **variables).stdout
    compared = rocstrap.json("selftest", "--rocm-path", CONDA_ROCM, status=1, **variables)["checks"][0]
    assert "HSA runtime" in compared["name"] and "omits gfx950" in compared["problem"]
