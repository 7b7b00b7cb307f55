"""What `./dev` does and says on a Debian that lacks its packages."""

import shutil
import subprocess

import pytest
from support import ROOT, write

# Its update fails, as it does on a machine with one dead source.
APT = '#!/bin/sh\necho "$*" >>"$HOME/apt.log"\n[ "$1" = install ]\n'
ALLOWED = '#!/bin/sh\nexec "$@"\n'
REFUSED = '#!/bin/sh\necho "ann is not in the sudoers file." >&2\nexit 1\n'


class Newcomer:
    """A user who is not root. No build can start, since there is never a Meson."""

    def __init__(self, home):
        self.home = home
        self.env = {"PATH": f"{home}/bin", "HOME": home, "TMPDIR": home / "tmp"}
        (home / "tmp").mkdir()
        shutil.copy(ROOT / "dev", home)
        shutil.copytree(ROOT / "tools", home / "tools")
        basics = {f"bin/{name}": f"-> {shutil.which(name)}" for name in "sh true cat rm tr dirname mktemp".split()}
        write(home, {**basics, "bin/id": "#!/bin/sh\necho 1000\n", "bin/apt-get": APT})

    def run(self, script):
        return subprocess.run(["sh", "-c", script], env=self.env, cwd=self.home, text=True, capture_output=True)

    def installed(self):
        return [line.split() for line in (self.home / "apt.log").read_text().splitlines() if line != "update"]


@pytest.fixture
def newcomer(tmp_path):
    return Newcomer(tmp_path)


@pytest.mark.parametrize("files", [{}, {"bin/sudo": REFUSED}], ids=["no sudo", "not a sudoer"])
def test_without_root_it_gives_a_line_for_an_administrator(newcomer, files):
    write(newcomer.home, files)
    done = newcomer.run("./dev build")
    assert done.returncode == 1
    assert "Have an administrator run this line" in done.stderr
    assert not (newcomer.home / "apt.log").exists()
    (line,) = [line for line in done.stderr.splitlines() if line.startswith("  ")]
    assert newcomer.run(line).returncode == 0
    assert {"gcc", "meson", "libisal-dev"} <= set(*newcomer.installed())


def test_a_dead_source_does_not_stop_the_install(newcomer):
    write(newcomer.home, {"bin/sudo": ALLOWED})
    assert "failed: meson setup" in newcomer.run("./dev build").stderr
    assert "meson" in newcomer.installed()[0]


@pytest.mark.parametrize(("tool", "wanted"), [("none", True), ("uv", False), ("pip3", False)])
def test_the_demo_asks_for_pip_only_without_pip_or_uv(newcomer, tool, wanted):
    write(newcomer.home, {f"bin/{tool}": ALLOWED})
    assert ("python3-pip" in newcomer.run(". tools/setup.sh; need demo").stderr) == wanted


def test_a_step_that_gives_up_is_heard_and_leaves_no_log(newcomer):
    done = newcomer.run(". tools/setup.sh; quietly make_conda_environment portable patchelf")
    assert done.returncode == 1
    assert "install micromamba" in done.stderr
    assert list((newcomer.home / "tmp").iterdir()) == []
