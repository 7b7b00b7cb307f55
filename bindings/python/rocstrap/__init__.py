"""From the amdgpu driver to a working XLA client: a thin layer over librocstrap."""

from ._client import Buffer, Client, Executable
from ._library import Error
from ._machine import Finding, Gpu, doctor, gpus, has_rocm, install, plugin_path

__all__ = [
    "Buffer",
    "Client",
    "Error",
    "Executable",
    "Finding",
    "Gpu",
    "doctor",
    "gpus",
    "has_rocm",
    "install",
    "plugin_path",
]
