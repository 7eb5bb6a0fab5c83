"""State that spills from memory to a store of bytes, which the worker keeps on disk."""

from collections import OrderedDict
from collections.abc import Callable, Iterator, MutableMapping
from typing import TypeVar

import msgspec

V = TypeVar("V")
Store = MutableMapping[str, bytes]
NewStore = Callable[[], Store]


class SpillingDict(MutableMapping[str, V]):
    """A dict that holds the values last written as objects, and the others encoded in a store.

    A change to a value counts only once it is written back.
    """

    def __init__(self, shape: type[V], store: Store, capacity: int) -> None:
        self._store, self._capacity = store, capacity
        self._decode = msgspec.msgpack.Decoder(shape).decode
        self._cached: OrderedDict[str, V] = OrderedDict()
        self._has_spilled = False

    def __getitem__(self, key: str) -> V:
        if key in self._cached or not self._has_spilled:
            return self._cached[key]
        return self._decode(self._store[key])

    def __setitem__(self, key: str, value: V) -> None:
        if self._has_spilled and key not in self._cached:
            self._store.pop(key, None)
        self._cached[key] = value
        self._cached.move_to_end(key)
        if len(self._cached) > self._capacity:
            stalest, spilled = self._cached.popitem(last=False)
            self._store[stalest], self._has_spilled = msgspec.msgpack.encode(spilled), True

    def __delitem__(self, key: str) -> None:
        del (self._cached if key in self._cached else self._store)[key]

    def __iter__(self) -> Iterator[str]:
        return iter([*self._cached, *self._store])

    def __len__(self) -> int:
        return len(self._cached) + len(self._store)
