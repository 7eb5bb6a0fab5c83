import json

import pytest

from flarewatch.recordings import ReadOptions, read


@pytest.fixture(scope="session")
def frames():
    """Read a file's frames as dictionaries."""
    return lambda path, **options: [json.loads(x.data) for x in read(path, ReadOptions(**options))]


@pytest.fixture
def export(tmp_path, frames):
    """Write an export and perhaps its layout, and read it."""

    def write_and_read(text, layout=None, name="flight.csv", encoding="utf-8", **options):
        (tmp_path / name).write_bytes(text.encode(encoding))
        if layout is not None:
            options["layout"] = tmp_path / "layout.toml"
            options["layout"].write_text(layout, encoding="utf-8")
        return frames(tmp_path / name, **options)

    return write_and_read
