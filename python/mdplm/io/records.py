"""The pieces that the schema is made of. Each turns objects into plain data, and back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeAlias, TypeVar

# None, numbers, text and arrays, in lists, tuples and dictionaries
Tree: TypeAlias = Any
T = TypeVar("T")


class Codec(Protocol):
    def write(self, value: Any) -> Tree: ...

    def read(self, tree: Tree) -> Any: ...


class Record(Generic[T]):
    """``plain`` lists the keys that hold plain data; the other keys are named with their codecs.

    A key is its attribute's name. Any may be null, and one that is absent takes its default.
    """

    def __init__(self, build: Callable[..., T], plain: str = "", /, **nested: Codec) -> None:
        self.build = build
        self.keys: dict[str, Codec | None] = {**dict.fromkeys(plain.split()), **nested}

    def write(self, value: T) -> Tree:
        parts = ((key, codec, getattr(value, key)) for key, codec in self.keys.items())
        return {k: codec.write(v) if codec and v is not None else v for k, codec, v in parts}

    def read(self, tree: Tree) -> T:
        parts = ((key, self.keys[key], value) for key, value in tree.items())
        return self.build(
            **{k: codec.read(v) if codec and v is not None else v for k, codec, v in parts}
        )


@dataclass
class Each:
    item: Codec

    def write(self, value: list[object]) -> Tree:
        return list(map(self.item.write, value))

    def read(self, tree: Tree) -> list[object]:
        return list(map(self.item.read, tree))


class OneOf:
    """Records told apart by their ``kind``. A whole number stands for itself."""

    def __init__(self, **kinds: Record[Any]) -> None:
        self.kinds = kinds

    def write(self, value: object) -> Tree:
        if isinstance(value, int):
            return value
        [kind] = [kind for kind, record in self.kinds.items() if record.build is type(value)]
        return {"kind": kind, **self.kinds[kind].write(value)}

    def read(self, tree: Tree) -> object:
        if isinstance(tree, int):
            return tree
        return self.kinds[tree["kind"]].read({k: v for k, v in tree.items() if k != "kind"})
