"""Small pytest suites for `rocstrap test`, and reading its reports."""

import csv
import json
import xml.etree.ElementTree as tree
from pathlib import Path

from support import write

# Each test that starts leaves a line, so that repeats and placements show.
CONFTEST = """
import json, os, pathlib, pytest

@pytest.fixture(autouse=True)
def note(request):
    masks = {name: value for name, value in os.environ.items() if "DEVICE" in name or name.startswith(("XLA", "JAX"))}
    with open(pathlib.Path(__file__).with_name("starts"), "a") as file:
        file.write(json.dumps({"id": request.node.nodeid, "pid": os.getpid(), **masks}) + "\\n")
"""

MIXED = """
import ctypes, os, pathlib, signal, subprocess, sys, time, pytest

def test_passes(): print("plain words")
def test_fails(): print("<b>&</script>\\x1b[0m\\x00"); assert 1 == 2, "=not two"
def test_aborts(): os.write(2, b"Memory access fault \\xff\\xc0\\x80\\n"); os.abort()
def test_segfaults(): ctypes.string_at(8)
def test_exits(): os._exit(0)
def wait_for_ever(): ctypes.PyDLL(None).pause(); ctypes.PyDLL(None).pause()
def test_hangs():
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    pathlib.Path(__file__).with_name("orphan").write_text(str(subprocess.Popen(["sleep", "600"]).pid))
    wait_for_ever()
def test_skips(): pytest.skip("not today")
@pytest.mark.xfail(reason="known")
def test_xfails(): assert False
@pytest.mark.xfail
def test_xpasses(): pass
@pytest.fixture
def broken(): raise OSError("no fixture")
def test_setup_error(broken): pass
@pytest.fixture
def dies_afterwards(): yield; os.abort()
def test_teardown_aborts(dies_afterwards): pass
@pytest.mark.parametrize("text", ["a b", "tab\\t", "é::/"])
def test_names(text): pass
@pytest.mark.multiaccelerator
def test_several(): assert "," in os.environ["ROCR_VISIBLE_DEVICES"]
"""

VERDICTS = {
    **dict(passes="passed", fails="failed", aborts="crashed", segfaults="crashed", exits="crashed", hangs="timed_out"),
    **dict(skips="skipped", xfails="xfailed", xpasses="xpassed", setup_error="error", teardown_aborts="crashed"),
    **{"names[a b]": "passed", "names[tab\\t]": "passed", "names[\\xe9::/]": "passed", "several": "passed"},
}


def suite(directory, **modules):
    files = {f"{name}_test.py": text for name, text in modules.items()}
    return write(Path(directory) / "suite", {"conftest.py": CONFTEST, "pytest.ini": "[pytest]\n", **files})


def starts(directory):
    path = Path(directory) / "suite/starts"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


class Report(dict):
    """report.json, checked against the other reports."""

    def __init__(self, directory):
        super().__init__(json.loads((directory / "report.json").read_text()))
        self.tests = {test["id"].partition("::test_")[2] or test["id"]: test for test in self["tests"]}
        self.outcomes = {name: test["outcome"] for name, test in self.tests.items()}
        assert len({test["id"] for test in self["tests"]}) == len(self["tests"]) == self["summary"]["total"]
        with open(directory / "report.csv", newline="") as file:
            assert [row["outcome"] for row in csv.DictReader(file)] == [test["outcome"] for test in self["tests"]]
        junit = tree.parse(directory / "junit.xml").find("testsuite")
        bad = sum(self["summary"][key] for key in ("failed", "errors", "crashed", "timed_out")) + len(self["problems"])
        assert len(junit) == int(junit.get("tests")) == len(self["tests"]) + len(self["problems"])
        assert len(junit.findall("*/failure") + junit.findall("*/error")) == bad
        assert int(junit.get("failures")) + int(junit.get("errors")) == bad and self["ok"] == (not bad)
