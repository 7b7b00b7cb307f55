"""Every remedy, followed as printed in the state that drew it. The states are in tests/support/remedies."""

import pytest
from support import remedies
from support.remedies import CASES, Scene, follow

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
