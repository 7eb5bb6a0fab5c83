import pytest

from tests.features.delay.helpers import DAY, run


@pytest.fixture(scope="session")
def day():
    return run(DAY)
