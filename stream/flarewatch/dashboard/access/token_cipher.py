"""The authenticated encryption of session cookies, and of an analyst's ids and cursors.

AES-SIV (RFC 5297) with no nonce gives equal tokens for equal data, so a link keeps working.
"""

from base64 import urlsafe_b64decode, urlsafe_b64encode

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

_KEY_BYTES = 64
# It comes first in the plaintext, which is thus never empty: some OpenSSL versions refuse that.
_FORMAT = b"\x01"


class TokenCipher:
    """A cipher with its own key for one purpose, so one kind of token cannot pass for another."""

    def __init__(self, secret: bytes, purpose: str) -> None:
        key = HKDF(SHA256(), _KEY_BYTES, salt=None, info=purpose.encode()).derive(secret)
        self._cipher = AESSIV(key)

    def encrypt(self, data: bytes) -> str:
        return urlsafe_b64encode(self._cipher.encrypt(_FORMAT + data, None)).decode().rstrip("=")

    def decrypt(self, token: str) -> bytes | None:
        """The token's data, or None unless `encrypt` made it."""
        try:
            plaintext = self._cipher.decrypt(urlsafe_b64decode(token + "=="), None)
        except (ValueError, InvalidTag):
            return None
        return plaintext.removeprefix(_FORMAT) if plaintext.startswith(_FORMAT) else None
