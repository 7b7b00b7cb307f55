"""The manual's code blocks."""

import re
import subprocess

from support import ROOT


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def follow(rocstrap, page, changes=None, **variables):
    """Runs the page's sh blocks, with `changes` for what only the reader's own machine has. Returns their output."""
    script = "".join(blocks(ROOT / f"docs/{page}.md", "sh"))
    for shown, ours in (changes or {}).items():
        assert shown in script
        script = script.replace(shown, str(ours))
    env = {**rocstrap.env, **variables}
    env["PATH"] = f"{rocstrap.program.parent}:{rocstrap.directory}/bin:{env['PATH']}"
    words = [*rocstrap.prefix, "bash", "-ec", script]
    done = subprocess.run(words, env=env, cwd=rocstrap.directory, text=True, capture_output=True)
    assert script and done.returncode == 0, done.stdout + done.stderr
    return done.stdout
