"""The PJRT client, with NumPy arrays in and out. NumPy is imported on first use."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ._library import Error, Handle, StrPath, call, get, make
from ._machine import load_plugin

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

Option = str | bool | int | float | Sequence[int]

# In the order of rocstrap.h, from 1. NumPy's own, then those of ml_dtypes.
_DTYPES = """bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 bfloat16 complex64
    complex128 float8_e5m2 float8_e4m3fn float8_e4m3b11fnuz float8_e5m2fnuz float8_e4m3fnuz int4 uint4 token int2 uint2
    float8_e4m3 float8_e3m4 float8_e8m0fnu float4_e2m1fn""".split()


def _values(options: dict[str, Option]) -> Handle:
    values = make("values", "values_new")
    for name, value in options.items():
        if isinstance(value, str | int | float):
            kind = next(
                k for t, k in ((str, "string"), (bool, "bool"), (int, "int"), (float, "float")) if isinstance(value, t)
            )
            call(f"values_set_{kind}", values, name, value)
        else:
            call("values_set_ints", values, name, (ctypes.c_int64 * len(value))(*value), len(value))
    return values


class Buffer:
    """An array on a device."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle

    def numpy(self) -> NDArray[Any]:
        import numpy as np

        shape = get("buffer_shape", self._handle)
        dims = ctypes.cast(get("shape_dims", shape), ctypes.POINTER(ctypes.c_int64))
        name = _DTYPES[get("shape_type", shape) - 1]
        if not hasattr(np, name) and name != "bool":
            __import__("ml_dtypes")  # It teaches NumPy the name.
        array = np.empty([dims[axis] for axis in range(get("shape_rank", shape))], name)
        call("buffer_download", self._handle, array.ctypes.data, array.nbytes)
        return array


class Executable:
    """Call it with arrays to get arrays. With replicas, give each one's inputs in turn."""

    def __init__(self, client: Client, handle: Handle) -> None:
        self._client, self._handle = client, handle

    def __call__(self, *inputs: ArrayLike | Buffer) -> list[NDArray[Any]]:
        return [buffer.numpy() for buffer in self.execute(*inputs)]

    def execute(self, *inputs: ArrayLike | Buffer) -> list[Buffer]:
        """The same, with the results left on their devices."""
        replicas, buffers = get("executable_replicas", self._handle), []
        for index, value in enumerate(inputs):
            device = get("executable_device", self._handle, index * replicas // len(inputs))
            buffers.append(value if isinstance(value, Buffer) else self._client.put(value, device))
        pointers = (ctypes.c_void_p * len(buffers))(*(buffer._handle._as_parameter_ for buffer in buffers))
        outputs = (ctypes.c_void_p * (replicas * get("executable_output_count", self._handle)))()
        call("execute", self._handle, pointers, len(pointers), outputs, len(outputs))
        return [Buffer(Handle("buffer", pointer)) for pointer in outputs]

    def serialize(self) -> bytes:
        """For Client.load() or `rocstrap run`."""
        data, size = ctypes.c_void_p(), ctypes.c_size_t()
        call("executable_serialize", self._handle, ctypes.byref(data), ctypes.byref(size))
        try:
            return ctypes.string_at(data, size.value)
        finally:
            get("free", data)


class Client:
    """A client on the ROCm and plugin that the command would choose. Other keywords are PJRT client options."""

    def __init__(
        self,
        *,
        env: str | None = None,
        rocm_path: StrPath | None = None,
        plugin: StrPath | None = None,
        **options: Option,
    ) -> None:
        loaded = load_plugin(env=env, rocm_path=rocm_path, plugin=plugin)
        self._handle = make("client", "client_create", loaded, _values(options))
        self.platform: str = get("client_platform", self._handle)
        count = get("client_device_count", self._handle)
        self.devices: list[str] = [get("client_device_kind", self._handle, index) for index in range(count)]

    def compile(self, program: str | bytes, **options: Option) -> Executable:
        """StableHLO text or bytecode. The options are `replicas`, `device` and XLA's flags."""
        code = program.encode() if isinstance(program, str) else program
        return Executable(self, make("executable", "compile", self._handle, code, len(code), _values(options)))

    def load(self, compiled: bytes) -> Executable:
        return Executable(self, make("executable", "executable_load", self._handle, compiled, len(compiled)))

    def put(self, value: ArrayLike, device: int = 0) -> Buffer:
        import numpy as np

        array = np.asarray(value)
        if array.dtype.name not in _DTYPES:
            raise Error("argument", f"XLA has no element type like {array.dtype}", "Pass an array of numbers.")
        array = np.asarray(array, array.dtype if array.dtype.isnative else array.dtype.newbyteorder(), order="C")
        dims, kind = (ctypes.c_int64 * array.ndim)(*array.shape), _DTYPES.index(array.dtype.name) + 1
        return Buffer(
            make(
                "buffer", "buffer_upload", self._handle, device, kind, dims, array.ndim, array.ctypes.data, array.nbytes
            )
        )
