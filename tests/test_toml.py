import pytest

from flarewatch.errors import FlarewatchError
from flarewatch.flight.profiles import load_profiles
from flarewatch.recordings.library import load_layout
from flarewatch.settings import load_settings
from flarewatch.toml import parse_toml

NESTINGS = {
    "arrays": lambda depth: "a = " + "[" * depth + "]" * depth,
    "inline tables": lambda depth: "a = " + "{a = " * depth + "1" + "}" * depth,
    "dotted key": lambda depth: "a" + ".a" * depth + " = 1",
    "quoted key": lambda depth: "a" + ' . "\\"".\'.\'' * (depth // 2) + " = 1",
    "header": lambda depth: "[a" + ".a" * (depth - 1) + "]",
}


@pytest.mark.parametrize("nesting", NESTINGS)
@pytest.mark.parametrize("read", [load_settings, load_layout, lambda path: load_profiles([path])])
def test_every_reader_refuses_a_deeply_nested_file_in_one_line(tmp_path, read, nesting):
    path = tmp_path / "deep.toml"
    for depth in (40, 50_000):
        path.write_text(NESTINGS[nesting](depth))
        with pytest.raises(FlarewatchError, match=r"^.*deep.toml: it is nested more than 32 .*$"):
            read(path)


@pytest.mark.parametrize("nesting", NESTINGS)
def test_ordinary_nesting_and_dotted_text_are_read(nesting):
    text = f"# {'.' * 500}\nlimits = {[1.5] * 500}\n{NESTINGS[nesting](30)}"
    assert parse_toml(text).keys() == {"limits", "a"}
