"""`rocstrap test` on a real suite, on half a million tests, and its page in a real browser."""

import re
import subprocess
import sys
import xml.etree.ElementTree as tree

from support import write
from support.suites import MIXED, Report, suite

# Speaks the worker's protocol, since pytest itself needs minutes and gigabytes for so many.
QUICK_WORKER = r"""
import os, sys
orders, answers = (open(int(fd), mode) for fd, mode in zip(os.environ["ROCSTRAP_WORKER"].split(","), "rw"))
name = "tests/lax_numpy_{}_test.py::LaxBackedNumpyTests::testOperatorsAgainstNumpy_float32[3,4]_axis=None_{}".format
def ask():
    print("want\tdigest", file=answers, flush=True)
    return orders.readline().rstrip("\n").partition("\t")[::2]
while (order := ask())[0] != "stop":
    if order[0] == "list":
        with open(order[1], "w") as file:
            file.write("rocstrap-journal\t1\nsuite\tdigest\t/suite\t0\n")
            file.writelines(f"test\t{name(n // 250, n)}\tsingle\n" for n in range(int(sys.argv[-1])))
    else:
        outcome = "failed\tneedle" if order[1].endswith("_49999") else "passed\t"
        print(f"start\t0\nresult\t{order[1]}\t{outcome}\t\t\t0.0001\t0.0001\t0", file=answers)
"""


def quickly(rocstrap, tmp_path, count):
    write(tmp_path, {"bin/pytest": f"#!{sys.executable}\n{QUICK_WORKER}"})
    return rocstrap("test", "--cpu=2", "-c", "--", count, PATH=f"{tmp_path}/bin:/usr/bin", status=1)


def page(tmp_path, fragment=""):
    words = ["chromium", "--headless", "--no-sandbox", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"]
    address = f"file://{tmp_path}/test-report/index.html{fragment}"
    dom = subprocess.run(
        [*words, f"--user-data-dir={tmp_path}/browser", "--dump-dom", address], capture_output=True, check=True
    )
    return dom.stdout.decode().partition('<script id="data"')[0]


def test_numpy_gets_the_outcomes_of_plain_pytest(rocstrap, tmp_path):
    def outcomes(path):
        cases = tree.parse(path).iter("testcase")
        marks = ("failure", "error", "skipped")
        return {(c.get("classname"), c.get("name")): [part.tag for part in c if part.tag in marks] for c in cases}

    packages = ["numpy.polynomial", "numpy.fft", "numpy.linalg.tests.test_linalg", "numpy.lib.tests.test_function_base"]
    words = ["-m", "not slow", "--pyargs", *packages]
    plain = subprocess.run(
        [sys.executable, "-m", "pytest", "--junitxml=plain.xml", *words],
        cwd=tmp_path,
        env=rocstrap.env,
        capture_output=True,
    )
    rocstrap("test", "--cpu=2", "-c", "--python", sys.executable, "--", *words, status=plain.returncode)
    ours, theirs = outcomes(tmp_path / "test-report/junit.xml"), outcomes(tmp_path / "plain.xml")
    assert ours == theirs and len(ours) > 2000 and ["skipped"] in ours.values()


def test_half_a_million_tests_fit_in_256_mib(rocstrap, tmp_path):
    rocstrap.prefix = ["/usr/bin/time", "-f%M"]
    done = quickly(rocstrap, tmp_path, 500_000)
    assert "1 failed, 499999 passed" in done.stdout and int(done.stderr.split()[-1]) < 256 << 10
    subprocess.run(["rm", "-r", tmp_path / "test-report", rocstrap.home], check=True)


def test_the_page_with_50000_tests(rocstrap, tmp_path):
    quickly(rocstrap, tmp_path, 50_000)
    whole = page(tmp_path)
    assert "Failed: 50000 tests" in whole and "200 of 50000 shown" in whole
    assert re.search(r'class="id">([^<]*)', whole)[1].endswith("_49999")
    assert "1 of 1 shown" in page(tmp_path, "#search=NEEDLE")


def test_the_page_shows_output_as_text(rocstrap, tmp_path):
    suite(tmp_path, a=MIXED)
    rocstrap("test", "--cpu=2", "-c", "--timeout=2", "--python", sys.executable, "--", "suite", status=1)
    shown = page(tmp_path)
    assert "&lt;b&gt;&amp;&lt;/script&gt;" in shown and "<b>" not in shown and "in wait_for_ever" in shown
    assert shown.count("<details") == len(Report(tmp_path / "test-report").tests) and re.search(
        "<canvas.* width=", shown
    )
