"""What the end-to-end tests, the rigs and the benchmarks share."""

import contextlib
import os
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("ROCSTRAP_BUILD", ROOT / "build"))
CACHE = Path(os.environ.get("ROCSTRAP_DEV_CACHE", Path.home() / ".cache/rocstrap-dev"))
SHARED = ROOT.parent / "shared"
MLP = [ROOT / "examples/mlp.mlir", "--input", *sorted((ROOT / "examples/inputs").glob("*.npy"))]


def real_wheel(pattern):
    """One of the wheels that ./dev has downloaded."""
    (path,) = (CACHE / "wheels").glob(f"{pattern}-*.whl")
    return path


def write(root, files):
    """Makes files from a mapping: text or bytes, or "-> target" for a link."""
    for name, content in files.items():
        path = Path(root) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str) and content.startswith("-> "):
            path.symlink_to(content[3:])
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
            if "bin" in path.parts[-2:] or name.endswith(".sh"):
                path.chmod(0o755)
    return Path(root)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def is_running(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False
