"""Webhook messages, and their signatures in the symmetric scheme of Standard Webhooks 1.0."""

import hmac
import secrets
from base64 import b64decode, b64encode
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal

import msgspec

from flarewatch.records.outputs import Alert, record_id

_PREFIX = "whsec_"
_KEY_BYTES = range(24, 65)


class WebhookMessage(msgspec.Struct, frozen=True):
    """The body of a webhook request."""

    type: Literal["alert.raised", "alert.revised", "alert.withdrawn"]
    timestamp: datetime
    """The alert's event time."""
    data: Alert


def message_for(alert: Alert) -> WebhookMessage:
    moment = datetime.fromtimestamp(min(max(alert.t, 0), 10**10), UTC)
    if alert.withdrawn:
        return WebhookMessage("alert.withdrawn", moment, alert)
    return WebhookMessage("alert.revised" if alert.revision > 1 else "alert.raised", moment, alert)


def message_id(alert: Alert) -> str:
    """The `webhook-id` header: the same for every attempt at one revision."""
    return record_id("msg", alert.id, alert.revision)


def new_secret() -> str:
    return _PREFIX + b64encode(secrets.token_bytes(32)).decode()


def read_keys(text: str) -> list[bytes]:
    """The keys of secrets with spaces between them, or none if any is malformed."""
    try:
        keys = [b64decode(each.removeprefix(_PREFIX), validate=True) for each in text.split()]
    except ValueError:
        return []
    return keys if all(len(key) in _KEY_BYTES for key in keys) else []


def signed_headers(keys: Sequence[bytes], id_: str, now_t: int, body: bytes) -> dict[str, str]:
    """The signature headers. Each key signs, so that a receiver can rotate its key with no gap."""
    content = f"{id_}.{now_t}.".encode() + body
    digests = (b64encode(hmac.digest(key, content, "sha256")).decode() for key in keys)
    return {
        "webhook-id": id_,
        "webhook-timestamp": str(now_t),
        "webhook-signature": " ".join(f"v1,{digest}" for digest in digests),
    }
