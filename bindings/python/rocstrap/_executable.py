"""Calling a compiled program."""

from __future__ import annotations

import copy
import ctypes
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ._arguments import Names
from ._buffer import Buffer, ShardedBuffer, being_filled, pack_pointer, upload
from ._checkpoints import upload_checkpoints
from ._group import Group
from ._library import BufferList, Error, Handle, StrPath, call, get, make, take_bytes
from ._program import Port, dropped_arguments, ports
from ._shapes import dims_of, element_type_of
from ._shards import Input, Part, spread
from ._tasks import call_interruptibly, call_watching
from ._values import figures

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from ._shards import Parts

Kept = bool | Buffer | str | Iterable[Buffer | str]

# Arrays up to this size go up together. Copying one of them once more costs less than a call of its own.
_SMALL_BYTES = 32 << 10
# How the names of the element types begin that a Python number takes on, as it does in JAX.
_TYPES_FOR_NUMBER = {int: ("s", "u", "f", "bf", "c"), float: ("f", "bf", "c"), complex: ("c",)}


class Executable:
    """Call it with arrays to get arrays: in the order of `inputs`, by their names, or nested as the function that
    was exported took them. With replicas, give each one's inputs in turn. A sharded program takes and gives whole
    arrays."""

    def __init__(self, client: Handle, handle: Handle, group: Group | None) -> None:
        self._client = client
        self._handle = handle
        self._signature: int = get("executable_signature", handle)
        replicas = get("executable_replicas", handle)
        shards = get("executable_shard_count", handle)
        self._replicas: int = replicas
        self.partitions: int = get("executable_partitions", handle)
        self.devices: tuple[int, ...] = tuple(
            get("executable_shard_device", handle, replica, shard)
            for replica in range(replicas)
            for shard in range(shards)
        )
        self.inputs = ports(self._signature, "input")
        self.outputs = ports(self._signature, "output")
        self.cached = bool(get("executable_cached", handle))
        self._takes_names = replicas == 1 and bool(get("signature_known", self._signature))
        self._output_array = ctypes.c_void_p * (replicas * get("executable_output_count", handle))
        self._bound: dict[int, Buffer] = {}

        # What differs between programs is settled here, so that a call on one device pays nothing for the others.
        sharded = self.partitions > 1
        self._buffer_type = ShardedBuffer if sharded else Buffer
        self._types_passed_on: set[type] = set() if sharded else {Buffer}
        self._call: Callable[..., None] = call_interruptibly
        if group is not None and (sharded or get("signature_replicas", self._signature) > 1):
            self._call = functools.partial(call_watching, group._handle)

    def _require_names(self) -> None:
        if not self._takes_names:
            message = "a program with replicas, or with unknown parameters, takes no names"
            raise Error("argument", message, "Give all of its inputs in order.")

    @functools.cached_property
    def _names(self) -> Names:
        self._require_names()
        return Names([port.name for port in self.inputs], dropped_arguments(self._signature), self._bound)

    @functools.cached_property
    def _shapes(self) -> list[int]:
        """The address of each input's rocstrap_shape. Inputs that go to several devices have none."""
        count = len(self.inputs) if self._takes_names and self.partitions == 1 else 0
        return [get("signature_input_shape", self._signature, index) for index in range(count)]

    @functools.cached_property
    def _shape_pointers(self) -> list[bytes]:
        return list(map(pack_pointer, self._shapes))

    @functools.cached_property
    def _small_forms(self) -> list[tuple[int, tuple[int, ...]] | None]:
        """The element type and dimensions of each input, or None if it is not small."""
        return [
            (get("shape_type", shape), dims_of(shape)) if get("shape_bytes", shape) <= _SMALL_BYTES else None
            for shape in self._shapes
        ]

    def __call__(self, /, *inputs: object, keep: Kept = False, **named: object) -> list[NDArray[Any]]:
        return [buffer.numpy() for buffer in self.execute(*inputs, keep=keep, **named)]

    def execute(self, /, *inputs: object, keep: Kept = False, **named: object) -> list[Buffer]:
        """Runs it, and leaves the results on their devices. That uses up each Buffer that is given for a donated
        input, unless `keep` is True or holds the buffer, its name or the name of a container above it."""
        values: Sequence[Any] = inputs
        kinds = set(map(type, inputs))
        only_buffers = kinds <= self._types_passed_on
        if named or self._bound or (self._takes_names and not self._is_flat(len(inputs), kinds)):
            found = self._names.arrange(inputs, named) | self._bound
            values = [found[index] for index in range(len(found))]
            only_buffers = False
        if only_buffers:
            pointers, owners = b"".join([buffer._pointer for buffer in values]), list(values)
        else:
            pointers, owners = self._on_devices(values)
        kept = self._kept(values, keep) if keep is not False or self._bound else ()
        outputs = self._output_array()
        arguments = (self._handle, pointers, len(values), kept or None, len(kept), outputs, len(outputs))
        self._call("execute_keeping", *arguments, keep=owners)
        kind = self._buffer_type
        return [kind(self._client, Handle("buffer", address), ready=True) for address in outputs]

    def _is_flat(self, count: int, kinds: set[type]) -> bool:
        """Whether so many arguments of those types are simply the inputs in order."""
        return count == len(self.inputs) and all(hasattr(kind, "__array__") for kind in kinds)

    def _on_devices(self, values: Sequence[Any]) -> tuple[bytes, list[object]]:
        """The C array of the inputs' buffers, and the objects that own those."""
        from numpy import ndarray

        small = [
            index
            for index, (value, form) in enumerate(zip(values, self._small_forms, strict=False))
            if type(value) is ndarray and (element_type_of(value.dtype), value.shape) == form
        ]
        batch = self._upload_together(values, small)
        if len(small) == len(values):
            return batch.pointers(), [batch]
        pointers = dict(zip(small, map(pack_pointer, batch.addresses()), strict=True))
        owners: list[object] = [batch]
        for index, value in enumerate(values):
            if index not in pointers:
                buffer = self._buffer_for(value, index, len(values))
                owners.append(buffer)
                pointers[index] = buffer._pointer
        return b"".join([pointers[index] for index in range(len(values))]), owners

    def _upload_together(self, arrays: Sequence[Any], indices: Sequence[int]) -> BufferList:
        shape_pointers = self._shape_pointers
        shapes = b"".join([shape_pointers[index] for index in indices])
        data = b"".join([arrays[index].tobytes() for index in indices])
        batch = BufferList(len(indices))
        call("buffers_upload", self._client, self.devices[0], shapes, len(indices), data, len(data), batch)
        return batch

    def _buffer_for(self, value: Any, index: int, count: int) -> Buffer:
        if isinstance(value, Buffer) and (self.partitions == 1 or self._bound.get(index) is value):
            return value
        if type(value) in _TYPES_FOR_NUMBER and self.inputs:
            value = _number_for(self.inputs[index % len(self.inputs)], value)
        if self.partitions > 1:
            if count != self._replicas * len(self.inputs):
                message = f"the program takes {self._replicas * len(self.inputs)} inputs, and got {count}"
                raise Error("argument", message, "The program's `inputs` lists those of each replica.")
            return spread(self._client, self._handle, index, self.inputs[index % len(self.inputs)], value)
        replica = index * self._replicas // count
        return upload(self._client, value, self.devices[replica])

    def _kept(self, values: Sequence[object], keep: Kept) -> Any:
        """The C array of the indices, within a replica, of the inputs that must stay usable."""
        count = len(values) // self._replicas
        indices = set(self._bound)
        if isinstance(keep, bool):
            indices.update(range(count) if keep else ())
        else:
            wanted = [keep] if isinstance(keep, Buffer | str) else list(keep)
            places: dict[object, list[int]] = {}
            for index, value in enumerate(values):
                if isinstance(value, Buffer):
                    places.setdefault(value._handle, []).append(index % count)
            for each in wanted:
                if isinstance(each, str):
                    indices.update(self._names.below(each))
                elif isinstance(each, Buffer):
                    indices.update(places.get(each._handle, ()))
                else:
                    raise TypeError(f"keep takes buffers and names, not {type(each).__name__}")
        return (ctypes.c_size_t * len(indices))(*indices)

    def bind(self, /, *checkpoints: StrPath, **named: object) -> Executable:
        """Gives the same program with some inputs put on the device for good, and never used up. Its calls take only
        the others. A checkpoint is what `rocstrap run --input` takes, and the keywords are as in a call."""
        found = self._names.match(named)
        bound = self._bound | {
            index: self._buffer_for(value, index, len(self.inputs)) for index, value in found.items()
        }
        if checkpoints:
            handles = upload_checkpoints(self._handle, checkpoints, bound, len(self.inputs))
            bound |= {index: being_filled(self._client, each, self._buffer_type) for index, each in handles.items()}
        other = copy.copy(self)
        other._bound = bound
        del other._names
        return other

    def put(self, name: str | int, value: ArrayLike | Buffer) -> Buffer:
        """Puts a whole array on the devices as the input of that name or index needs it. Each gets only its part."""
        index = self._index_of(name)
        if isinstance(value, Buffer):
            handle = make("buffer", "executable_place", self._handle, index, value._handle)
            return being_filled(self._client, handle, self._buffer_type)
        return self._buffer_for(value, index, len(self.inputs))

    def put_checkpoint(self, /, *checkpoints: StrPath) -> dict[str, Buffer]:
        """By name, the buffers that the files give for inputs that are not bound. Unlike those of bind(), a call may
        use them up, so this is how a training loop resumes."""
        self._require_names()
        handles = upload_checkpoints(self._handle, checkpoints, self._bound, len(self.inputs))
        return {
            self.inputs[index].name: being_filled(self._client, handle, self._buffer_type)
            for index, handle in handles.items()
        }

    def parts(self, name: str | int) -> tuple[Part, ...]:
        """Which part of that input each of this process's devices takes."""
        return self._input(name).parts()

    def put_shards(self, name: str | int, shards: Parts) -> Buffer:
        """Like put(), where no process has the whole array. It takes an array or a buffer for each of parts(), or a
        function that gives one for a part's index."""
        return self._input(name).from_parts(shards, self._buffer_type)

    def _input(self, name: str | int) -> Input:
        index = self._index_of(name)
        return Input(self._client, self._handle, index, self.inputs[index])

    def _index_of(self, name: str | int) -> int:
        self._require_names()
        if isinstance(name, str):
            return self._names.index_of(name)
        if not 0 <= name < len(self.inputs):
            raise Error("argument", f"the program has no input {name}", f"It has {len(self.inputs)}, counted from 0.")
        return name

    def by_name(self, results: Sequence[Any]) -> Mapping[str, Any]:
        """The results of a call, or of one replica, under the names of `outputs`."""
        named: dict[str, Any] = {}
        for port, result in zip(self.outputs, results, strict=True):
            if port.name in named:
                raise Error("argument", f"two results are named {port.name}", "Take them in the order of `outputs`.")
            named[port.name] = result
        return named

    def memory_stats(self) -> dict[str, int]:
        """The bytes that a call needs on each device, such as "temp_size_in_bytes"."""
        return figures("executable_memory", self._handle)

    def serialize(self) -> bytes:
        """For Client.load() or `rocstrap run`. What bind() has fixed is not part of it."""
        data = ctypes.c_void_p()
        size = ctypes.c_size_t()
        call("executable_serialize", self._handle, ctypes.byref(data), ctypes.byref(size))
        return take_bytes(data, size.value)


def _number_for(port: Port, number: int | float | complex) -> object:
    """A Python number has no size of its own, so it takes that of the input, if that is of its kind."""
    import numpy as np

    if not port.type.startswith(_TYPES_FOR_NUMBER[type(number)]):
        return number
    if isinstance(number, int) and port.type[0] in "su":
        bits = int(port.type[1:])
        lowest = -(1 << bits - 1) if port.type[0] == "s" else 0
        if not lowest <= number < lowest + (1 << bits):
            raise Error("argument", f"{port.name} is {port.type}, which cannot hold {number}", "Pass one that fits.")
    return np.asarray(number, port.dtype)
