"""Machines with several kinds of GPU, and the variables that people carry onto them."""

import pytest
from support import write
from support.binaries import amd_root
from support.machines import machine
from support.wheels import publish, release


@pytest.fixture
def install(rocstrap, server, root):
    publish(server.root, release("10.1.0", targets=("gfx942", "gfx1100", "gfx1103")))
    return lambda *words, **options: rocstrap(
        "install", "--index-url", server.url, "--sysroot", root, *words, **options
    )


def test_a_mask_that_leaves_the_integrated_gpu_is_named(rocstrap, install, root):
    machine(root, "gfx1036", "gfx1100")
    install()
    findings = rocstrap.json("doctor", "--sysroot", root, status=1, HIP_VISIBLE_DEVICES="0")["findings"]
    assert "HIP_VISIBLE_DEVICES hides gfx1100" in next(f for f in findings if f["id"] == "mask-hides-best")["message"]
    assert not any("OVERRIDE" in f["remedy"] or "--gfx gfx1036" in f["remedy"] for f in findings)


def test_a_refused_card_beside_a_working_integrated_gpu_gets_its_override(rocstrap, install, root):
    machine(root, "gfx1102", "gfx1103")
    assert "HSA_OVERRIDE_GFX_VERSION=11.0.0" in install().stderr
    findings = rocstrap.findings("--sysroot", root)
    assert "HSA_OVERRIDE_GFX_VERSION_1=11.0.0" in findings["gpu-refused"]
    assert "to use gfx1102 instead, mend gpu-refused first" in findings["gpu-mixed"]


def test_install_does_not_follow_an_override_that_cannot_work(install, root):
    machine(root, "gfx942")
    assert "unset HSA_OVERRIDE_GFX_VERSION" in install(status=1, HSA_OVERRIDE_GFX_VERSION="11.0.0").stderr


def test_env_chooses_its_own_mask_afresh_and_keeps_the_users(rocstrap, install, root):
    machine(root, "gfx942", "gfx1100")

    def mask(**variables):
        changes = rocstrap.json("env", "--sysroot", root, **variables)
        return {k: v for k, v in changes["set"].items() if k in ("ROCR_VISIBLE_DEVICES", "ROCSTRAP_MASK")}, changes[
            "unset"
        ]

    install("--gfx=gfx1100")
    first, _ = mask()
    install("--gfx=gfx942")
    assert first["ROCR_VISIBLE_DEVICES"] == "1" and mask(**first)[0]["ROCR_VISIBLE_DEVICES"] == "0"
    assert mask(ROCR_VISIBLE_DEVICES="1")[0] == {}
    install()
    assert "ROCR_VISIBLE_DEVICES" in mask(**first)[1]


def test_what_is_displaced_or_overridden_is_said(rocstrap, install, root):
    machine(root, "gfx942")
    install()
    assert "`rocstrap use -` goes back" in install("--plugin-only", "--rocm=10").stderr
    assert "ROCSTRAP_ENV=ffff overrides" in rocstrap("use", "-", ROCSTRAP_ENV="ffff").stderr


def test_compile_refuses_what_could_never_run(rocstrap, install, tmp_path):
    install("--plugin-only", "--rocm=10")
    write(tmp_path, {"p.mlir": "func.func @main() { return }", "p.hlo": "HloModule jit_f"})
    assert "refuses to run on gfx906" in rocstrap("compile", "p.mlir", "-o", "out", "--target=gfx906", status=1).stderr
    assert "is HLO text" in rocstrap("run", "p.hlo", status=1).stderr


def test_a_view_does_not_replace_the_working_directory(rocstrap, root):
    write(root, amd_root("opt/rocm"))
    assert "you are in it" in rocstrap("view", ".", "--sysroot", root, status=2).stderr
