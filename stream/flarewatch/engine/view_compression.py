"""Stores a bulky record as its summary, in plain JSON, with the whole deflated in one more field.

Lists and other programs read the summary, and pay nothing for the rest.
"""

import zlib
from binascii import a2b_base64, b2a_base64
from pathlib import Path

_FIELD = b',"packed":"'
# Text that most landings share, so that none has to spell it out. It is part of the stored format:
# raise VIEW_FORMAT with any change. A name that it lacks only costs a few bytes.
_COMMON = b"".join(Path(__file__).with_suffix(".txt").read_bytes().split())
# No header, and an 8 KiB window: setting up a larger one would take longer than the work.
_WINDOW_BITS, _MEMORY_LEVEL = -13, 5


def pack(summary: bytes, whole: bytes) -> bytes:
    """Both are JSON objects."""
    head = summary.removesuffix(b"}")
    deflater = zlib.compressobj(wbits=_WINDOW_BITS, memLevel=_MEMORY_LEVEL, zdict=_COMMON + head)
    packed = b2a_base64(deflater.compress(whole) + deflater.flush(), newline=False)
    return b'%b%b%b"}' % (head, _FIELD, packed)


def unpack(stored: bytes) -> bytes:
    """The whole record's JSON."""
    head, _, packed = stored.removesuffix(b'"}').rpartition(_FIELD)
    return zlib.decompressobj(_WINDOW_BITS, _COMMON + head).decompress(a2b_base64(packed))
