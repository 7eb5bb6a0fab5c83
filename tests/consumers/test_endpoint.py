import asyncio
import ssl
import time
from email.utils import formatdate
from itertools import islice, pairwise

import pytest
import trustme
from hypothesis import given
from hypothesis import strategies as st

from flarewatch.consumers.endpoint import Endpoint, load_endpoints
from flarewatch.consumers.signing import new_secret, read_keys, signed_headers
from flarewatch.consumers.throttle import Throttle, backoff_delays
from flarewatch.errors import FlarewatchError
from flarewatch.settings import load_settings
from flarewatch.settings.webhook import EndpointSettings
from tests.support.receiver import Receiver, alert, is_genuine

SECRET = new_secret()


def post(receiver, *alerts, **changes):
    settings = EndpointSettings(**{"url": receiver.url, "secret": receiver.secret} | changes)

    async def send():
        async with Endpoint("ops", settings) as endpoint:
            return [await endpoint.post(each) for each in alerts or [alert(1)]][-1]

    return asyncio.run(send())


def test_the_signature_is_that_of_the_standard_webhooks_libraries():
    keys = read_keys("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw")
    id_, body = "msg_p5jXN8AQM9LWM0D4loKWxJek", b'{"test": 2432232314}'
    signature = signed_headers(keys, id_, 1614265330, body)["webhook-signature"]
    assert signature == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="


@given(st.binary())
def test_the_example_receiver_takes_either_key_and_nothing_altered_or_old(body):
    old, now_t = new_secret(), int(time.time())
    keys = read_keys(f"{SECRET} {old}")
    headers = signed_headers(keys, "msg-1", now_t, body)
    assert is_genuine(SECRET, headers, body)
    assert is_genuine(old, headers, body)
    assert not is_genuine(new_secret(), headers, body)
    assert not is_genuine(SECRET, headers, body + b" ")
    assert not is_genuine(SECRET, headers | {"webhook-id": "msg-2"}, body)
    assert not is_genuine(SECRET, signed_headers(keys, "msg-1", now_t - 600, body), body)
    assert not is_genuine(SECRET, {}, body)


def test_each_revision_has_an_id_of_its_own_that_a_retry_keeps():
    revisions = [alert(1), alert(1), alert(1, revision=2), alert(1, revision=3, withdrawn=True)]
    with Receiver() as receiver:
        assert post(receiver, *revisions) is None
    _, ids, messages = zip(*receiver.attempts, strict=True)
    assert ids[0] == ids[1]
    assert len(set(ids)) == 3
    assert [m["type"] for m in messages[1:]] == ["alert.raised", "alert.revised", "alert.withdrawn"]
    assert messages[0]["timestamp"] == "2026-01-01T12:00:01Z"


def test_a_redirect_is_a_failure_and_is_not_followed():
    with Receiver() as other, Receiver(lambda _: (307, {"location": other.url})) as receiver:
        assert "redirects are not followed" in post(receiver).reason
    assert other.attempts == []


def test_a_silent_or_absent_receiver_is_a_failure():
    with Receiver(lambda _: time.sleep(1) or 204) as receiver:
        assert post(receiver, timeout_s=0.05).reason == "no answer within 0.05 s"
    assert post(receiver).reason == "cannot connect"


@pytest.mark.parametrize(("header", "wait_s"), [("90", 90), (None, 90), ("soon", 0)])
def test_retry_after_is_read_as_seconds_or_a_date(header, wait_s):
    headers = {"retry-after": header or formatdate(time.time() + 90, usegmt=True)}
    with Receiver(lambda _: (429, headers)) as receiver:
        assert post(receiver).retry_after_s == pytest.approx(wait_s, abs=10)


def test_a_429_pauses_every_alert_and_then_spaces_them_out():
    async def send(receiver):
        settings = EndpointSettings(url=receiver.url, secret=receiver.secret)
        async with Endpoint("ops", settings) as endpoint:
            assert (await endpoint.post(alert(0))).status == 429
            return await asyncio.gather(*(endpoint.post(alert(n)) for n in range(1, 21)))

    def answer(message):
        return (429, {"retry-after": "1"}) if message["data"]["id"] == "alert-0" else 204

    with Receiver(answer) as receiver:
        assert asyncio.run(send(receiver)) == [None] * 20
    refused_at, first_at, *_, last_at = sorted(at for at, *_ in receiver.attempts)
    assert first_at - refused_at >= 1
    assert last_at - refused_at >= 1.2


def test_the_throttle_counts_simultaneous_refusals_once_and_recovers():
    throttle, intervals_s = Throttle(), []
    for _ in range(10):
        started_at = time.monotonic()
        for _ in range(8):
            throttle.slow_down(started_at, 0)
        intervals_s.append(throttle.interval_s)
    assert all(b == min(2 * a, 1) for a, b in pairwise(intervals_s))
    for _ in range(200):
        throttle.speed_up(time.monotonic())
    assert throttle.interval_s < 0.001


def test_a_certificate_must_be_trusted(tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with Receiver(tls=tls) as receiver:
        assert "TLS failed" in post(receiver).reason
        assert post(receiver, ca_file=str(tmp_path / "ca.pem")) is None
    assert len(receiver.attempts) == 1


def test_the_backoff_delays_double_up_to_a_limit():
    waits_s = list(islice(backoff_delays(), 30))
    assert waits_s[0] <= 1 < 4 <= waits_s[3] <= 8
    assert all(60 <= wait_s <= 120 for wait_s in waits_s[7:])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no webhook endpoint"),
        ("url = 'https://ops.example/t0ken'", "needs `secret` or FLAREWATCH_WEBHOOK_SECRET:"),
        ("url = 'https://ops.example/t0ken'\nsecret = 'whsec_t0kenAAA'", "24 to 64 bytes"),
        (f"url = 'http://ops.example/t0ken'\nsecret = '{SECRET}'", "in the clear"),
        (f"url = 'ops.example/t0ken'\nsecret = '{SECRET}'", "needs a `url`"),
        (f"url = 'https://ops.example:t0ken'\nsecret = '{SECRET}'", "needs a `url`"),
        ("endpoints.pager.url = 'https://ops.example/t0ken'", "FLAREWATCH_WEBHOOK_SECRET_PAGER"),
        ("endpoints.pager.levle = 3", "unknown field `levle`"),
    ],
)
def test_a_bad_setting_is_named_without_its_value(tmp_path, text, cause):
    (tmp_path / "f.toml").write_text(f"[webhook]\n{text}")
    with pytest.raises(FlarewatchError, match=cause) as raised:
        load_endpoints(load_settings(tmp_path / "f.toml").webhook)
    assert "t0ken" not in str(raised.value)


def test_endpoints_come_from_variables_and_the_file(tmp_path, monkeypatch):
    (tmp_path / "f.toml").write_text("[webhook.endpoints.pager]\nurl = 'https://ops.example/t0ken'")
    monkeypatch.setenv("FLAREWATCH_WEBHOOK_URL", "https://ops.example/t0ken")
    monkeypatch.setenv("FLAREWATCH_WEBHOOK_SECRET", SECRET)
    monkeypatch.setenv("FLAREWATCH_WEBHOOK_SECRET_PAGER", new_secret())
    settings = load_settings(tmp_path / "f.toml").webhook
    assert [endpoint.name for endpoint in load_endpoints(settings)] == ["pager", "default"]
    assert [endpoint.name for endpoint in load_endpoints(settings, ["pager"])] == ["pager"]
    assert "t0ken" not in repr(settings) + repr(settings.endpoints)
    assert SECRET not in repr(settings)
