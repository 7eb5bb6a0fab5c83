"""Locates each variable in a MATLAB file.

scipy inflates a whole variable to learn its name, so picking a quarter of them through it saves
almost nothing. This inflates only the names, and lets scipy parse a file of just those wanted.
"""

import struct
import zlib
from typing import NamedTuple

from flarewatch.errors import FlarewatchError

PREAMBLE_BYTES = 128
_COMPRESSED = 15
_VERSION_5 = {b"\x00\x01IM": "<", b"\x01\x00MI": ">"}


class Variable(NamedTuple):
    """A variable's name, and its bytes in the file."""

    name: str
    stored: slice
    inflated_bytes: int


def list_variables(data: bytes) -> list[Variable]:
    order = _VERSION_5.get(data[PREAMBLE_BYTES - 4 : PREAMBLE_BYTES])
    if order is None:
        raise FlarewatchError("not a MATLAB file of version 5 to 7; save one of 7.3 with -v7")
    tag = struct.Struct(f"{order}II")
    variables = []
    start = PREAMBLE_BYTES
    while start < len(data):
        kind, size = tag.unpack_from(data, start)
        end = start + tag.size + size
        if end > len(data):
            raise FlarewatchError("truncated: its last variable is cut short")
        head = data[start : min(end, start + 2048)]
        if kind == _COMPRESSED:
            head = zlib.decompressobj().decompress(head[tag.size :], 256)
        variables.append(Variable(_name(head, tag), slice(start, end), tag.unpack_from(head)[1]))
        start = end
    return variables


def _name(matrix: bytes, tag: struct.Struct) -> str:
    """Read the name, which follows a tag, 16 bytes of flags, and the padded dimensions."""
    at = 32 + (tag.unpack_from(matrix, 24)[1] + 7) // 8 * 8
    kind, size = tag.unpack_from(matrix, at)
    # A name of up to four letters is packed into its tag, with its length above the type.
    name = matrix[at + 4 :][: kind >> 16] if kind >> 16 else matrix[at + 8 :][:size]
    return name.decode("latin-1")
