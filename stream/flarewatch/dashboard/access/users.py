"""The users file: roles, hashed passwords and tokens, and the key behind the pseudonyms."""

import hashlib
import hmac
import logging
import os
import re
import secrets
import unicodedata
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Annotated, Literal

import msgspec

from flarewatch.errors import FlarewatchError

Role = Literal["operations", "analyst", "gatekeeper"]

MIN_PASSWORD_LENGTH = 10
_NAME = re.compile(r"\w[\w.@ -]{0,63}")
_SALT_BYTES = 16

log = logging.getLogger(__name__)


class User(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One entry of the users file."""

    role: Role
    password: bytes | None = None
    """The salt, then the scrypt hash."""
    token: bytes | None = None
    """Its SHA-256. A token is 256 random bits, so it needs no slow hash."""


class Users(msgspec.Struct, forbid_unknown_fields=True):
    """The content of the users file."""

    version: Literal[1]
    secret: Annotated[bytes, msgspec.Meta(min_length=32, max_length=64)]
    users: dict[str, User]

    @classmethod
    def new(cls) -> "Users":
        return cls(1, secrets.token_bytes(32), {})

    @classmethod
    def read(cls, path: Path) -> "Users":
        try:
            return msgspec.json.decode(path.read_bytes().removeprefix(b"\xef\xbb\xbf"), type=cls)
        except (OSError, ValueError) as error:
            advice = "`flarewatch user add` makes one"
            raise FlarewatchError(f"cannot read the users in {path}: {error}; {advice}") from None

    def save(self, path: Path) -> None:
        """Replace the file atomically. A new one can be read only by its owner."""
        with NamedTemporaryFile(dir=path.parent, prefix=path.name, delete=False) as temporary:
            temporary.write(msgspec.json.format(msgspec.json.encode(self)) + b"\n")
            if path.exists():
                os.fchmod(temporary.fileno(), path.stat().st_mode)
        Path(temporary.name).replace(path)

    def add(self, name: str, role: Role, password: str | None) -> str | None:
        """Add or replace a user. Without a password, it gets a token, which is returned."""
        if not _NAME.fullmatch(name):
            raise FlarewatchError("a name is up to 64 letters, digits, spaces and . @ _ -")
        if password is None:
            token = f"fw_{secrets.token_urlsafe(32)}"
            self.users[name] = User(role, token=_digest(token))
            return token
        if len(password) < MIN_PASSWORD_LENGTH:
            raise FlarewatchError(f"a password needs at least {MIN_PASSWORD_LENGTH} characters")
        self.users[name] = User(role, _hashed(password, secrets.token_bytes(_SALT_BYTES)))
        return None

    def has_password(self, name: str, password: str) -> bool:
        """Check a password. It takes as long for an unknown name as for a known one."""
        user = self.users.get(name)
        stored = (user and user.password) or bytes(_SALT_BYTES)
        return hmac.compare_digest(stored, _hashed(password, stored[:_SALT_BYTES]))

    def owner_of(self, token: str) -> str | None:
        digest = _digest(token)
        users = self.users.items()
        return next((n for n, u in users if hmac.compare_digest(u.token or b"", digest)), None)


class UsersFile:
    """The users file, reloaded when it changes so that removing a user takes effect at once."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file_version = self._read_file_version()
        self._users = Users.read(path)

    def current(self) -> Users:
        """The users now. A file that has become unreadable lets nobody in."""
        if (version := self._read_file_version()) != self._file_version:
            self._file_version = version
            try:
                self._users = Users.read(self._path)
            except FlarewatchError as error:
                log.error("%s", error)
                self._users = Users(1, self._users.secret, {})
        return self._users

    def _read_file_version(self) -> tuple[int, int] | None:
        try:
            status = self._path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_ctime_ns


def _hashed(password: str, salt: bytes) -> bytes:
    """Hash a password with scrypt, at one of OWASP's settings: 16 MiB and five passes."""
    data = unicodedata.normalize("NFKC", password).encode(errors="replace")
    return salt + hashlib.scrypt(data, salt=salt, n=2**14, r=8, p=5, dklen=32)


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()
