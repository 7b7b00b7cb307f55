"""Real podman with a store of its own, and a signed apt repository in the shape of AMD's."""

import hashlib
import subprocess

from support import CACHE, write
from support.sources import complete_rocm

BASE = "localhost/base:bookworm"


def podman_settings(home):
    """The variables that select them. The default limits and runtime do not work inside a sandbox."""
    files = {
        "storage.conf": f'[storage]\ndriver = "overlay"\ngraphroot = "{home}/store"\nrunroot = "{home}/run"\n',
        "containers.conf": '[containers]\ndefault_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]\n'
        f'[engine]\nruntime = "runc"\ncgroup_manager = "cgroupfs"\nevents_logger = "file"\ntmp_dir = "{home}/tmp"\n',
    }
    write(home, files)
    return {"CONTAINERS_STORAGE_CONF": f"{home}/storage.conf", "CONTAINERS_CONF": f"{home}/containers.conf"}


class Podman:
    def __init__(self, home):
        self.env = {**podman_settings(home), "PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}

    def __call__(self, *words):
        done = subprocess.run(["podman", *words], env=self.env, text=True, capture_output=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def load(self, name):
        self("import", CACHE / f"{name}.tar", f"localhost/{name}:bookworm")


def apt_repository(directory, scratch):
    """ROCm 7.2.0 for Ubuntu 22.04, which Debian 12 takes too."""

    def gpg(*words):
        return subprocess.check_output(["gpg", "--homedir", scratch, "--batch", "--quiet", *words])

    gpg("--passphrase", "", "--quick-generate-key", "test@example.invalid", "ed25519")
    write(directory, {"rocm/rocm.gpg.key": gpg("--armor", "--export")})
    contents = {"rocm-dev": complete_rocm("opt/rocm-7.2.0"), "rocm-libs": {}}
    for place, packages in {"rocm/apt/7.2": contents, "graphics/7.2/ubuntu": {}}.items():
        top, entries = directory / place, ""
        top.mkdir(parents=True)
        for name, files in packages.items():
            control = f"Package: {name}\nVersion: 7.2.0\nArchitecture: amd64\nMaintainer: test\nDescription: test\n"
            tree = write(scratch / name, {"DEBIAN/control": control, **files})
            subprocess.run(["dpkg-deb", "--build", tree, top / f"{name}.deb"], check=True, capture_output=True)
            data = (top / f"{name}.deb").read_bytes()
            entries += (
                f"{control}Filename: {name}.deb\nSize: {len(data)}\nSHA256: {hashlib.sha256(data).hexdigest()}\n\n"
            )
        listing = f" {hashlib.sha256(entries.encode()).hexdigest()} {len(entries)} main/binary-amd64/Packages\n"
        head = "Origin: repo.radeon.com\nSuite: jammy\nComponents: main\nDate: Thu, 01 Jan 2026 00:00:00 UTC\nSHA256:\n"
        write(top, {"dists/jammy/main/binary-amd64/Packages": entries, "dists/jammy/Release": head + listing})
        write(top, {"dists/jammy/InRelease": gpg("--clearsign", "--output=-", top / "dists/jammy/Release")})
    subprocess.run(["gpgconf", "--homedir", scratch, "--kill", "gpg-agent"], check=True)
