"""GPUs, installing, and the doctor."""

import ctypes
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields

from ._library import Handle, StrPath, call, context, get, make

_Progress = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_uint64, ctypes.c_uint64)


@dataclass(frozen=True)
class Gpu:
    """As in `rocstrap gpus --json`. None stands for unknown."""

    pci: str | None
    gfx: str | None
    effective_gfx: str | None
    family: str | None
    name: str | None
    uuid: str | None
    compute_units: int | None
    memory_bytes: int | None
    integrated: bool | None
    render_node: str | None
    hip_index: int | None
    reason: str | None


@dataclass(frozen=True)
class Finding:
    id: str
    severity: str
    message: str
    remedy: str


def has_rocm(*, sysroot: StrPath | None = None) -> bool:
    """Whether a HIP program would see a GPU. Loads no ROCm code."""
    return bool(get("has_rocm", context(sysroot=sysroot)))


def gpus(*, sysroot: StrPath | None = None) -> list[Gpu]:
    scan, found = make("gpus", "gpus_scan", context(sysroot=sysroot)), []
    for index in range(get("gpus_count", scan)):
        raw = {field.name: get(f"gpu_{field.name}", get("gpus_get", scan, index)) for field in fields(Gpu)}
        known = {name: None if value == -1 else value for name, value in raw.items()}
        known["integrated"] = None if known["integrated"] is None else bool(known["integrated"])
        found.append(Gpu(**known))
    return found


def install(
    *words: str, progress: Callable[[int, int], object] | None = None, **flags: StrPath | float | Sequence[str] | None
) -> str | None:
    """Takes the flags of `rocstrap install`, as in install(gfx="gfx942", plugin_only=True), and gives the current
    environment's id; None after a dry run. `progress` gets bytes done and bytes in all, on another thread."""
    arguments = list(words)
    for name, value in flags.items():
        flag = "--" + name.replace("_", "-")
        if isinstance(value, bool | None):
            arguments += [flag] if value else []
        else:
            items = [value] if isinstance(value, str | os.PathLike | int | float) else value
            arguments.append(f"{flag}={','.join(map(str, items))}")
    raised: list[BaseException] = []

    def report(_: int, done: int, total: int) -> bool:
        try:
            if progress and total:
                progress(done, total)
        except BaseException as error:  # It cannot pass through C, so it cancels and is raised afterwards.
            raised.append(error)
        return bool(raised)

    handle, array = context(), (ctypes.c_char_p * len(arguments))(*map(os.fsencode, arguments))
    # Ctrl-C is raised in the main thread, where it could land on entry to report() and be lost.
    with ThreadPoolExecutor(1) as worker:
        outcome = worker.submit(call, "install", handle, array, len(arguments), _Progress(report), None)
        try:
            outcome.result()
        except BaseException as error:
            raised.append(error)
    if raised:
        raise raised[0]
    if "--dry-run" in arguments:
        return None
    runtime = make("runtime", "runtime_select", handle)
    return str(get("runtime_environment", runtime))


def doctor(
    *,
    probe_seconds: int = 120,
    sysroot: StrPath | None = None,
    env: str | None = None,
    rocm_path: StrPath | None = None,
    plugin: StrPath | None = None,
) -> list[Finding]:
    """With probe_seconds=0, the plugin is not tried."""
    found = make(
        "findings", "doctor", context(sysroot=sysroot, env=env, rocm_path=rocm_path, plugin=plugin), probe_seconds
    )
    return [
        Finding(
            get("findings_id", found, index),
            ("note", "warning", "error")[get("findings_severity", found, index)],
            get("findings_message", found, index),
            get("findings_remedy", found, index),
        )
        for index in range(get("findings_count", found))
    ]


def load_plugin(**settings: StrPath | None) -> Handle:
    runtime = make("runtime", "runtime_select", context(**settings))
    call("runtime_apply", runtime)
    return make("plugin", "plugin_load", runtime)


def plugin_path(*, env: str | None = None, rocm_path: StrPath | None = None, plugin: StrPath | None = None) -> str:
    """Sets the plugin's variables and loads its libraries, so that any PJRT host in this process can open the path."""
    loaded = load_plugin(env=env, rocm_path=rocm_path, plugin=plugin)
    return str(get("plugin_path", loaded))
