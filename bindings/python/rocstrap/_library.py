"""Loading librocstrap, and the conventions of its calls."""

import ctypes
import functools
import logging
import os
import weakref
from ctypes import byref, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

StrPath = str | os.PathLike[str]
HERE = Path(__file__).resolve().parent
NATIVE = HERE / "_native"

_TYPES = {"p": c_void_p, "s": c_char_p, "i": c_int, "l": c_int64, "z": c_size_t, "d": c_double, "v": None}
# Each function's result, then its parameters, in the letters above.
_SIGNATURES = """
    error_name sp  error_message sp  error_remedy sp  error_free vp  free vp  type_name si
    context_new ipp  context_free vp  context_set ipssp  context_listen vppp  has_rocm ip  install ippzppp
    gpus_scan ippp  gpus_free vp  gpus_count zp  gpus_get ppz  gpu_pci sp  gpu_gfx sp  gpu_effective_gfx sp
    gpu_family sp  gpu_name sp  gpu_uuid sp  gpu_render_node sp  gpu_reason sp  gpu_compute_units ip
    gpu_memory_bytes lp  gpu_integrated ip  gpu_hip_index ip
    doctor ipipp  findings_free vp  findings_count zp  findings_id spz  findings_severity ipz
    findings_message spz  findings_remedy spz
    runtime_select ippp  runtime_free vp  runtime_environment sp  runtime_apply ipp
    plugin_load ippp  plugin_free vp  plugin_path sp
    values_new ipp  values_free vp  values_set_string ipssp  values_set_int ipslp  values_set_ints ipspzp
    values_set_float ipsdp  values_set_bool ipsip
    client_create ipppp  client_free vp  client_platform sp  client_device_count zp  client_device_kind spz
    shape_type ip  shape_rank zp  shape_dims pp
    buffer_upload ipzipzpzpp  buffer_download ippzp  buffer_shape pp  buffer_free vp
    compile ippzppp  executable_free vp  executable_replicas zp  executable_device ipz  executable_output_count zp
    execute ippzpzp  executable_serialize ipppp  executable_load ippzpp
"""


class Error(Exception):
    """A failure, with the `code` that --json prints and the `remedy`."""

    def __init__(self, code: str, message: str, remedy: str) -> None:
        super().__init__(code, message, remedy)
        self.code, self.message, self.remedy = code, message, remedy

    def __str__(self) -> str:
        return f"{self.message}\n{self.remedy}"


@functools.cache
def library() -> ctypes.CDLL:
    """$ROCSTRAP_LIBRARY; else the wheel's own; else a checkout's build; else the system's."""
    places = [NATIVE / "lib/librocstrap.so.0", HERE / "../../../build/librocstrap.so.0"]
    path = os.environ.get("ROCSTRAP_LIBRARY") or next((str(p) for p in places if p.exists()), "librocstrap.so.0")
    try:
        loaded = ctypes.CDLL(path)
    except OSError as error:
        raise Error("not-found", str(error), "Install rocstrap, or set ROCSTRAP_LIBRARY to librocstrap.so.") from None
    words = _SIGNATURES.split()
    for name, (result, *parameters) in zip(words[::2], map(list, words[1::2]), strict=True):
        function = getattr(loaded, f"rocstrap_{name}")
        function.restype, function.argtypes = _TYPES[result], [_TYPES[letter] for letter in parameters]
    return loaded


def get(name: str, *arguments: object) -> Any:
    """Calls a function that cannot fail."""
    encoded = (os.fsencode(value) if isinstance(value, str) else value for value in arguments)
    result = getattr(library(), f"rocstrap_{name}")(*encoded)
    return os.fsdecode(result) if isinstance(result, bytes) else result


def call(name: str, *arguments: object) -> None:
    """Calls a function whose last parameter takes an error."""
    error = c_void_p()
    if get(name, *arguments, byref(error)) < 0:
        parts = [get(f"error_{part}", error) for part in ("name", "message", "remedy")]
        get("error_free", error)
        raise Error(*parts)


class Handle:
    """Owns one C object. The library lets objects go in any order, so the collector needs no help."""

    def __init__(self, kind: str, pointer: int | None) -> None:
        self._as_parameter_ = c_void_p(pointer)
        # At exit the plugin's threads may be gone already.
        weakref.finalize(self, get, f"{kind}_free", self._as_parameter_).atexit = False


def make(kind: str, name: str, *arguments: object) -> Handle:
    """Calls a function that gives an object."""
    out = c_void_p()
    call(name, *arguments, byref(out))
    return Handle(kind, out.value)


@ctypes.CFUNCTYPE(None, c_void_p, c_int, c_char_p)  # type: ignore[untyped-decorator]
def _log(_: int, severity: int, message: bytes) -> None:
    logging.getLogger("rocstrap").log(logging.WARNING if severity else logging.INFO, "%s", os.fsdecode(message))


def context(**settings: StrPath | None) -> Handle:
    handle = make("context", "context_new")
    get("context_listen", handle, _log, None)
    for name, value in settings.items():
        if value is not None:
            call("context_set", handle, name.replace("_", "-"), os.fspath(value))
    return handle
