import json
import logging

import pytest

from flarewatch.errors import FlarewatchError
from flarewatch.settings import Settings, load_settings
from flarewatch.worker.logs import RedactingFormatter


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_flag_beats_a_variable_which_beats_the_file(tmp_path, monkeypatch):
    (tmp_path / "flarewatch.toml").write_text('broker = "file"\nprefix = "file"\npartitions = 3')
    monkeypatch.setenv("FLAREWATCH_BROKER", "variable")
    monkeypatch.setenv("FLAREWATCH_PREFIX", "variable")
    monkeypatch.setenv("FLAREWATCH_KAFKA_TLS", "false")
    settings = load_settings(broker="flag", prefix=None)
    assert (settings.broker, settings.prefix, settings.partitions) == ("flag", "variable", 3)
    assert settings.kafka_tls is False


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("brokr = 'x'", "unknown field `brokr`"),
        ("partitions = 0", "partitions"),
        ("delivery = 'sometimes'", "delivery"),
        ("prefix = 'a b'", "prefix"),
        ("broker = ", "flarewatch.toml"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, text, cause):
    (tmp_path / "flarewatch.toml").write_text(text)
    with pytest.raises(FlarewatchError, match=cause):
        load_settings()


@pytest.mark.parametrize(
    "settings",
    [
        Settings(kafka_password="s3/cret"),
        Settings(redis_password="s3/cret"),
        Settings(redis="rediss://ops:s3%2Fcret@127.0.0.1:1/0"),
        Settings(redis="redis://127.0.0.1:1/0?password=s3%2Fcret"),
        Settings(redis=":s3/cret@127.0.0.1:1"),
    ],
)
def test_no_password_reaches_a_log(settings):
    error = ValueError("refused s3/cret")
    record = logging.LogRecord(
        "x", logging.ERROR, "", 0, "%r at %s", (settings, settings.redis), None
    )
    record.exc_info = (ValueError, error, None)
    line = RedactingFormatter(settings).format(record)
    assert "cret" not in line
    assert "refused ***" in json.loads(line)["message"]
