import zipfile

import pytest
from support import real_wheel
from support.command import Rocstrap
from support.server import Server


@pytest.fixture
def rocstrap(tmp_path):
    return Rocstrap(tmp_path)


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "index") as running:
        yield running


@pytest.fixture
def root(tmp_path):
    """An empty sysroot."""
    (tmp_path / "root").mkdir()
    return tmp_path / "root"


@pytest.fixture(scope="session")
def cpu_plugin(tmp_path_factory):
    directory = tmp_path_factory.mktemp("cpu")
    zipfile.ZipFile(real_wheel("xla_cpu_pjrt")).extractall(directory)
    yield directory / "xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so"
    (directory / "xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so").unlink()
