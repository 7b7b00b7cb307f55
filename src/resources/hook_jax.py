"""The part of rocstrap's hook that runs when jaxlib is imported.

librocstrap-jax.so decides what JAX gets, and loads it. This file shows Python the plugin's packages, which stay
in rocstrap's store, and sees to it that JAX cannot pass over a plugin that fails.
"""

from __future__ import annotations

import ctypes
import dataclasses
import importlib.machinery as machinery
import importlib.metadata
import importlib.util
import logging
import os
import re
import shlex
import sys
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parent
PYTHON_PLUGIN_NAME = re.compile(r"jax_rocm\d+_plugin")
JAXLIB_IN_A_PREFIX = re.compile(r"(/.+)/lib(?:64)?/[^/]+/site-packages/jaxlib/__init__\.py")
WAY_OUT = "To use the CPU instead, set JAX_PLATFORMS=cpu."
# What AMD's plugin registers itself with.
ROCM_PRIORITY = 500

Reporter = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_char_p, ctypes.c_char_p)
logger = logging.getLogger("rocstrap")


@dataclasses.dataclass
class Loaded:
    plugin: Path | None = None
    python_plugin: Path | None = None
    # Why each of the Python plugin's modules that cannot be loaded cannot, by its file.
    unusable: dict[str, str] = dataclasses.field(default_factory=dict)


loaded = Loaded()


def environment_prefix(jaxlib: str | None) -> bytes | None:
    """The directory to name to `--venv`, if this Python has one. `jaxlib` is the file of that module."""
    # `uv run --with` lays a throwaway environment over the project's, which is the one to mend.
    holder = JAXLIB_IN_A_PREFIX.fullmatch(jaxlib or "")
    if holder and os.path.isfile(f"{holder[1]}/pyvenv.cfg"):
        return os.fsencode(holder[1])
    is_virtual = sys.prefix != sys.base_prefix
    is_conda = Path(sys.prefix, "conda-meta").is_dir()
    return os.fsencode(sys.prefix) if is_virtual or is_conda else None


def facts_without_library(error: OSError, prefix: bytes | None) -> list[tuple[str, str, str | None]]:
    """The way out that each refusal names must stay open."""
    if os.environ.get("JAX_PLATFORMS") == "cpu":
        return []
    if __package__ == "_rocstrap_hook":
        remedy = f"Run `rocstrap install --venv {shlex.quote(os.fsdecode(prefix or sys.prefix))}`."
    else:
        remedy = f"Delete {PACKAGE.parent}, and run `rocstrap env` or `exec` anew."
    return [("error", f"the hook is damaged: {error}", remedy)]


def call_library(prefix: bytes | None) -> list[tuple[str, str, str | None]]:
    facts = []

    def receive(kind: bytes, subject: bytes, detail: bytes | None) -> None:
        facts.append((kind.decode(), os.fsdecode(subject), None if detail is None else os.fsdecode(detail)))

    hook_site = os.fsencode(PACKAGE.parent) if __package__ == "_rocstrap_hook" else None
    free_threaded = "t" if "t" in sys.abiflags else ""
    abi = f"cp{sys.version_info.major}{sys.version_info.minor}{free_threaded}"
    sites = [os.fsencode(os.path.abspath(entry)) for entry in sys.path if isinstance(entry, str)]
    site_array = (ctypes.c_char_p * (len(sites) + 1))(*sites)

    try:
        start = ctypes.CDLL(str(PACKAGE / "librocstrap-jax.so")).rocstrap_jax_start
    except OSError as error:
        return facts_without_library(error, prefix)
    start.restype = None
    start(hook_site, prefix, abi.encode(), site_array, Reporter(receive))
    return facts


def load_rocm(prefix: bytes | None) -> None:
    for kind, subject, detail in call_library(prefix):
        if kind == "error":
            raise ImportError(f"rocstrap: JAX cannot use the GPU: {subject}\n{detail}\n{WAY_OUT}")
        if kind == "warning":
            logger.warning("rocstrap: %s. %s", subject, detail)
        elif kind == "variable" and detail is None:
            os.environ.pop(subject, None)
        elif kind == "variable" and detail is not None:
            os.environ[subject] = detail
        elif kind == "plugin":
            loaded.plugin = Path(subject)
        elif kind == "python-plugin":
            loaded.python_plugin = Path(subject)
        elif kind == "unusable":
            loaded.unusable[subject] = str(detail)


class ReadOnlyLoader(machinery.SourceFileLoader):
    """Writes no bytecode, which would land in the store."""

    def set_data(self, path: str, data: object, **options: Any) -> None:
        pass


class LoudExtensionLoader(machinery.ExtensionFileLoader):
    """jaxlib goes on without a module that cannot be imported, and does not say so."""

    def create_module(self, spec: machinery.ModuleSpec) -> types.ModuleType:
        try:
            reason = loaded.unusable.get(Path(self.path).name)
            if reason:
                raise ImportError(reason, name=spec.name)
            return super().create_module(spec)
        except ImportError as error:
            logger.warning("rocstrap: JAX goes without %s: %s\n`rocstrap doctor` says more.", spec.name, error)
            raise


def find_in(directory: Path, name: str) -> machinery.ModuleSpec | None:
    extensions = (LoudExtensionLoader, machinery.EXTENSION_SUFFIXES)
    sources = (ReadOnlyLoader, machinery.SOURCE_SUFFIXES)
    return machinery.FileFinder(str(directory), extensions, sources).find_spec(name)


class EntryPoint(importlib.metadata.Distribution):
    """Has JAX call initialize() below, as it does for an installed plugin."""

    def read_text(self, filename: str) -> str | None:
        files = {
            "METADATA": "Metadata-Version: 2.1\nName: rocstrap-hook\nVersion: 1\n",
            "entry_points.txt": f"[jax_plugins]\nrocstrap = {__name__}\n",
        }
        return files.get(filename)

    def locate_file(self, path: str | os.PathLike[str]) -> Path:
        return PACKAGE.parent / path


class PluginFinder:
    """Serves the chosen Python plugin and no other, without putting the store on sys.path."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> machinery.ModuleSpec | None:
        package, _, module = name.partition(".")
        chosen = loaded.python_plugin
        if chosen is None or not PYTHON_PLUGIN_NAME.fullmatch(package):
            return None
        if package != chosen.name:
            raise ModuleNotFoundError(f"rocstrap: JAX uses {chosen.name}, and not {package}", name=name)
        if not module:
            return find_in(chosen.parent, name)
        if "." in module:
            return None
        return find_in(chosen, name)

    def find_distributions(self, context: Any = None) -> Iterator[EntryPoint]:
        is_search_of_all = context is None or (context.name is None and context.path is sys.path)
        if is_search_of_all:
            yield EntryPoint()


class JaxlibLoader:
    """Stands in for jaxlib's loader until it is used. A mere search for jaxlib loads nothing."""

    def __init__(self, loader: Any, watcher: Any) -> None:
        self.loader = loader
        self.watcher = watcher

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)

    def exec_module(self, module: types.ModuleType) -> None:
        if module.__spec__:
            module.__spec__.loader = self.loader
        module.__loader__ = self.loader
        if self.watcher in sys.meta_path:
            # If this fails the watcher stays, so that the next import fails too.
            load_rocm(environment_prefix(getattr(module, "__file__", None)))
            sys.meta_path.remove(self.watcher)
            if loaded.plugin:
                sys.meta_path.insert(0, PluginFinder())
        self.loader.exec_module(module)


def intercept_jaxlib(watcher: Any) -> machinery.ModuleSpec | None:
    """Finds jaxlib as the finders after `watcher` would."""
    for finder in sys.meta_path[sys.meta_path.index(watcher) + 1 :]:
        spec = finder.find_spec("jaxlib", None) if hasattr(finder, "find_spec") else None
        if spec is None:
            continue
        if spec.loader is not None:
            spec.loader = JaxlibLoader(spec.loader, watcher)  # type: ignore[assignment]
        return spec
    return None


def start_amd_module(directory: Path) -> None:
    name = f"jax_plugins.{directory.name}"
    spec = find_in(directory.parent, name)
    if spec is None or spec.loader is None:
        raise ImportError(f"{directory} lacks the __init__.py of the plugin's wheel")
    module: Any = importlib.util.module_from_spec(spec)
    sys.modules[name] = module
    try:
        spec.loader.exec_module(module)
        module.initialize()
    finally:
        # Where pip installed the plugin, JAX comes across it too, and must not start it again.
        module.initialize = lambda: None


def register_rocm(xla_bridge: Any) -> None:
    """JAX would log a plugin's failure and take the CPU. A backend that fails is an error, unless it is left out."""

    def is_registered() -> bool:
        registration = xla_bridge._backend_factories.get("rocm")
        return registration is not None and not registration.fail_quietly

    if loaded.plugin is None or is_registered():
        return
    try:
        start_amd_module(loaded.plugin.parent)
        if not is_registered():
            raise RuntimeError("it registered no backend")
    except Exception as error:
        cause = error

        def fail() -> None:
            raise RuntimeError(f"rocstrap: {loaded.plugin} did not start: {cause}. Run `rocstrap doctor`.") from cause

        xla_bridge.register_backend_factory("rocm", fail, priority=ROCM_PRIORITY, fail_quietly=False)


def initialize() -> None:
    from jax._src import xla_bridge

    register_rocm(xla_bridge)
    # JAX starts its backends in this order, and keeps those that started before one failed. With the CPU first,
    # whoever tried again after the error, as by running a notebook's cell twice, would get that in silence.
    factories = xla_bridge._backend_factories
    for name in [name for name in factories if name != "rocm"]:
        factories[name] = factories.pop(name)
