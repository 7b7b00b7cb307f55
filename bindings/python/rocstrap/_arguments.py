"""From the arguments of a call, which may be named and nested, to the program's list of inputs."""

import dataclasses
import difflib
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from ._library import Error

_MOST_LISTED = 5
# A program has at most this many parameters, whatever number a name in its file holds.
_MOST_POSITIONS = 1 << 16


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(names[:_MOST_LISTED]) + more


def is_record(value: object) -> bool:
    """Whether it is a container that cannot be meant as an array, as a list can."""
    return value is None or isinstance(value, Mapping) or dataclasses.is_dataclass(value) or hasattr(value, "_fields")


def _fields_of(value: Any) -> list[tuple[object, object]]:
    """A class that is registered with JAX may leave fields out, and have the rest in any order."""
    if jax := sys.modules.get("jax"):
        members, tree = jax.tree_util.tree_flatten_with_path(value, is_leaf=lambda node: node is not value)
        if tree.node_data() is not None:
            return [(getattr(path[0], "name", place), member) for place, (path, member) in enumerate(members)]
    return [(field.name, getattr(value, field.name)) for field in dataclasses.fields(value)]


def _children(value: Any) -> Iterable[tuple[object, object]]:
    """The keys and members of a container, in JAX's order."""
    if value is None:
        return ()
    if isinstance(value, Mapping):
        # JAX sorts a plain dict, and keeps the order of an OrderedDict.
        keys = value if hasattr(value, "move_to_end") else sorted(value)
        return [(key, value[key]) for key in keys]
    if hasattr(value, "_fields"):
        return zip(value._fields, value, strict=True)
    if dataclasses.is_dataclass(value):
        return _fields_of(value)
    return enumerate(value)


def _leaves_in_order(value: object) -> Iterator[object]:
    is_list = isinstance(value, list | tuple)
    # A list of numbers is an array.
    if is_record(value) or (is_list and not _holds_only_numbers(value)):
        for _, child in _children(value):
            yield from _leaves_in_order(child)
    else:
        yield value


def _holds_only_numbers(value: object) -> bool:
    if isinstance(value, list | tuple):
        return bool(value) and all(map(_holds_only_numbers, value))
    return isinstance(value, int | float | complex)


class Names:
    """The names of a program's arguments, of which those in `bound` have their values already."""

    def __init__(self, inputs: Sequence[str], dropped: Mapping[str, int], bound: Collection[int]) -> None:
        self._inputs = inputs
        self._dropped = dropped
        self._bound = bound
        self._index_of = {name: index for index, name in enumerate(inputs)}
        self._unnamed = all(name.startswith("%") for name in inputs)
        self._open = [index for index in range(len(inputs)) if index not in bound]

        # Every argument in the function's own order: an input's index, or None for one that JAX dropped.
        self._arguments: list[int | None] = list(range(len(inputs)))
        names = list(inputs)
        for name, position in dropped.items():
            self._arguments.insert(position, None)
            names.insert(position, name)
        self._argument_names = names
        self._branches = {name[:dot] for name in names for dot, letter in enumerate(name) if letter == "."}

        # As with functools.partial, the positional arguments of a call go past those that are wholly bound.
        open_roots = {inputs[index].partition(".")[0] for index in self._open}
        closed_roots = {inputs[index].partition(".")[0] for index in bound} - open_roots
        roots = dict.fromkeys(name.partition(".")[0] for name in names)
        self._roots = [root for root in _with_empty_positions(roots) if root not in closed_roots]

    def is_container(self, value: object, name: str) -> bool:
        if isinstance(value, list | tuple) and not is_record(value):
            if name in self._branches:
                return True
            return name not in self._index_of and not _holds_only_numbers(value)
        return is_record(value)

    def arrange(self, positional: Sequence[object], named: Mapping[str, object]) -> dict[int, object]:
        """The value for each input that is not bound, by index. Raises Error if one has none, or two."""
        found = self.match(named)
        if self._unnamed:
            self._place_in_order([leaf for value in positional for leaf in _leaves_in_order(value)], named, found)
        elif self._is_nested(positional, named):
            self._place_by_root(positional, named, found)
        else:
            self._place_in_order(positional, named, found)
        missing = [self._inputs[index] for index in self._open if index not in found]
        if missing:
            raise Error("argument", f"no value is given for {_listed(missing)}", "The program's `inputs` lists all.")
        return found

    def match(self, named: Mapping[str, object]) -> dict[int, object]:
        """The values that keyword arguments give, by index."""
        found: dict[int, object] = {}
        for name, value in named.items():
            self._place(name, value, found)
        return found

    def index_of(self, name: str) -> int:
        """The index of the input of that name. Raises Error if there is none."""
        if name not in self._index_of:
            raise self._unknown(name)
        return self._index_of[name]

    def below(self, name: str) -> list[int]:
        """The indices of the input of that name, or of those in the container of that name."""
        indices = [index for index, other in enumerate(self._inputs) if f"{other}.".startswith(f"{name}.")]
        if not indices and name not in self._dropped and name not in self._branches:
            raise self._unknown(name)
        return indices

    def _is_nested(self, positional: Sequence[object], named: Mapping[str, object]) -> bool:
        if any(is_record(value) for value in positional):
            return True
        roots = [root for root in self._roots if root not in named]
        if len(positional) > len(roots):
            return False
        return any(self.is_container(value, root) for root, value in zip(roots, positional, strict=False))

    def _place_by_root(
        self, positional: Sequence[object], named: Mapping[str, object], found: dict[int, object]
    ) -> None:
        roots = [root for root in self._roots if root not in named]
        # Nothing in the program tells of empty arguments at the end.
        surplus = [leaf for value in positional[len(roots) :] for leaf in _leaves_in_order(value)]
        if surplus:
            message = f"the program takes {len(roots)} more arguments, and got {len(positional)}"
            raise Error("argument", message, f"Give {_listed(roots) or 'none'}, or name each with a keyword.")
        for root, value in zip(roots, positional, strict=False):
            self._place(root, value, found)

    def _places(self, count: int, named: Collection[str], found: Collection[int]) -> list[int | None]:
        """Where so many values in order go. Dropped arguments are all given, or all left out."""
        arguments = zip(self._argument_names, self._arguments, strict=True)
        unfilled = [(name, index) for name, index in arguments if index not in found and index not in self._bound]
        if count == len(unfilled):
            return [index for _, index in unfilled]
        # An unused weight went with its checkpoint, and an unused keyword argument with its keyword.
        open_roots = set(self._roots).difference(named)
        places = [index for name, index in unfilled if index is not None or name.partition(".")[0] in open_roots]
        if count == len(places):
            return places
        return [index for index in places if index is not None]

    def _place_in_order(self, values: Sequence[object], named: Collection[str], found: dict[int, object]) -> None:
        places = self._places(len(values), named, found)
        if len(values) > len(places):
            message = f"the program takes {len(places)} inputs, and got {len(values)}"
            raise Error("argument", message, "The program's `inputs` lists them.")
        for index, value in zip(places, values, strict=False):
            if index is not None:
                found[index] = value

    def _place(self, name: str, value: object, found: dict[int, object]) -> None:
        if self.is_container(value, name):
            for position, (key, child) in enumerate(_children(value)):
                self._place(self._child_name(name, value, key, position), child, found)
            return
        if name in self._dropped:
            return
        index = self._index_of.get(name)
        if index is None:
            raise self._unknown(name)
        if index in found or index in self._bound:
            raise Error("argument", f"{name} is given twice", "Give each input once.")
        found[index] = value

    def _child_name(self, parent: str, container: object, key: object, position: int) -> str:
        name = f"{parent}.{key}"
        if isinstance(container, Mapping) or self._has(name):
            return name
        # An export numbers the members of a named tuple or a class, since it does not hold their names.
        numbered = f"{parent}.{position}"
        return numbered if self._has(numbered) else name

    def _has(self, name: str) -> bool:
        return name in self._index_of or name in self._branches or name in self._dropped

    def _unknown(self, name: str) -> Error:
        nearest = difflib.get_close_matches(name, self._inputs, cutoff=0)
        remedy = f"The nearest names are {_listed(nearest)}." if nearest else "It takes no inputs."
        return Error("argument", f"the program has no input named {name}", remedy)


def _with_empty_positions(roots: Collection[str]) -> list[str]:
    """An export numbers its positional arguments, and no name tells of one that is None or an empty container."""
    numbers = [int(root) for root in roots if root.isdecimal()]
    positions = [str(number) for number in range(min(max(numbers, default=-1) + 1, _MOST_POSITIONS))]
    return positions + [root for root in roots if not root.isdecimal()]
