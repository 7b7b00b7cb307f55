"""Every remedy, followed as printed in the state that drew it. The states are in tests/support/remedies."""

import pytest
from support import remedies
from support.binaries import library
from support.remedies import CASES, ROCM, Scene, commands_in, errors, follow

remedies.load()


@pytest.fixture
def scene(rocstrap, root, request):
    return Scene(rocstrap, root, request)


@pytest.mark.parametrize("case", [case for case in CASES if not case.heavy], ids=str)
def test_following_the_remedy_ends_the_finding(scene, case):
    follow(scene, case)


def last_line(scene):
    return scene.rocstrap("doctor", *scene.sysroot, status=None).stdout.splitlines()[-1]


def test_a_warning_of_what_can_stop_xla_is_in_the_last_line(scene):
    scene.healthy("gfx942", "gfx1100")
    assert last_line(scene) == "XLA can fail here, or go without a GPU, until you mend gpu-mixed."


def test_a_warning_that_spares_xla_leaves_the_last_line_alone(scene):
    scene.healthy()
    scene.env["HSA_OVERRIDE_GFX_VERSION_0"] = "11.0.0"
    assert [finding["severity"] for finding in scene.findings()] == ["warning"]
    assert last_line(scene) == "Found nothing that would stop XLA."


def test_the_last_line_counts_the_errors(scene):
    scene.healthy()
    scene.env["HIP_VISIBLE_DEVICES"] = "7"
    assert last_line(scene) == "XLA will not work here until that error is mended."
    scene.env["XLA_PYTHON_CLIENT_MEM_FRACTION"] = "most"
    assert last_line(scene) == "XLA will not work here until those 2 errors are mended."


def test_a_note_leaves_the_last_line_alone(scene):
    scene.healthy()
    scene.env |= {"SLURM_STEP_NODELIST": "n1", "SLURM_LOCALID": "1"}
    assert [finding["severity"] for finding in scene.findings()] == ["note"]
    assert last_line(scene) == "Found nothing that would stop XLA."


def test_a_stale_variable_that_only_hipcc_reads_leaves_the_last_line_alone(scene):
    scene.healthy()
    scene.env["HSA_PATH"] = f"/{ROCM}/hsa"
    assert [finding["id"] for finding in scene.findings()] == ["path-stale"]
    assert last_line(scene) == "Found nothing that would stop XLA."


def test_an_integrated_gpu_beside_a_card_needs_no_device_code(scene):
    scene.healthy("gfx1100", "gfx1103")
    assert [finding["id"] for finding in scene.findings()] == ["gpu-mixed"]


def test_an_override_for_lack_of_code_spares_the_other_gpus(scene):
    scene.healthy("gfx942", "gfx1101")
    (remedy,) = [finding["remedy"] for finding in scene.findings() if finding["id"] == "device-code-missing"]
    scene.type(commands_in(remedy, "export"))
    assert errors(scene.findings()) == set()


def test_advice_to_stop_naming_a_plugin_stays_within_a_shell_comment(scene):
    scene.healthy()
    scene.write({f"{ROCM}/lib/libMIOpen.so.1": library("libMIOpen.so.1")})
    scene.write({f"{ROCM}/share/doc/libmiopen1/copyright": "Files-Excluded: src/kernels/*.s\n"})
    scene.flags = [f"--plugin=/{ROCM}/lib/xla_rocm_plugin.so"]
    (remedy,) = [finding["remedy"] for finding in scene.findings() if finding["id"] == "miopen-assembly-missing"]
    assert remedy.endswith("has them; after an install, stop naming a plugin")
