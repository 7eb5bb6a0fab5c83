import ast
from pathlib import Path

import pytest

import flarewatch
from flarewatch.engine import publisher
from flarewatch.engine.publisher import next_revision, revise, withdraw
from tests.support.samples import alert


def test_only_a_change_is_published_and_revisions_go_on_after_a_withdrawal():
    published, first, second = {}, alert(0, value=1.0), alert(0, value=2.0)
    outputs = [new for each in (first, first, second) for new in revise(published, each)]
    outputs += [*withdraw(published, [first.id]), *withdraw(published, [first.id])]
    outputs += revise(published, second)
    assert [each.revision for each in outputs] == [1, 2, 3, 4]
    assert [each.withdrawn for each in outputs] == [False, False, True, False]
    assert next_revision(second, 3) == outputs[-1]


def is_revision(node):
    return getattr(node, "attr", getattr(node, "id", "")).endswith("revision")


def numbers_a_revision(node):
    """Whether it does arithmetic on a revision, or gives a record one."""
    if isinstance(node, ast.BinOp):
        return is_revision(node.left) or is_revision(node.right)
    if isinstance(node, ast.AugAssign):
        return is_revision(node.target)
    return isinstance(node, ast.keyword) and node.arg == "revision"


@pytest.mark.parametrize("code", ["a.alert_revision += 1", "b = revision + 1", "Trace(revision=2)"])
def test_numbering_by_hand_is_recognised(code):
    assert any(map(numbers_a_revision, ast.walk(ast.parse(code))))


def test_no_other_module_numbers_a_revision():
    found = [
        f"{path}:{node.lineno}"
        for path in Path(flarewatch.__file__).parent.rglob("*.py")
        if path != Path(publisher.__file__) and "revision" in (text := path.read_text())
        for node in ast.walk(ast.parse(text))
        if numbers_a_revision(node)
    ]
    assert found == []
