"""`selftest`. On the CPU plugin its programs must give the numbers that it expects of a GPU."""

from support import BUILD


def test_every_program_gives_its_known_result(rocstrap, cpu_plugin, tmp_path):
    done = rocstrap("selftest", "--plugin", cpu_plugin)
    report = (tmp_path / "rocstrap-report.md").read_text()
    assert all(name in report for name in ("convolution", "bf16", "Fourier", "all-reduce over", "a compiled file"))
    assert "says nothing about a GPU" in done.stderr and "FAILED" not in report and str(tmp_path) not in report


def test_a_failure_is_reported_too(rocstrap, tmp_path):
    checks = rocstrap.json("selftest", "-o", "r.md", status=1)["checks"]
    assert checks[0]["name"] == "install" and "no AMD GPU" in (tmp_path / "r.md").read_text()
    assert "no AMD GPU" in rocstrap("selftest", status=1).stdout
    rocstrap("selftest", "--plugin", BUILD / "tests/fake_plugin.so", status=1)
    refused = rocstrap("selftest", "-o", "absent/r.md", status=1)
    assert "cannot write absent/r.md" in refused.stderr and not refused.stdout
