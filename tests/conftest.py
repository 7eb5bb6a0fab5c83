import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    """Real recordings and tables. Their licences keep them out of this repository."""
    folder = os.environ.get("FLAREWATCH_REFERENCE_DATA")
    if folder:
        return Path(folder).resolve()
    if os.environ.get("CI"):
        pytest.fail("FLAREWATCH_REFERENCE_DATA must be set in CI")
    pytest.skip("set FLAREWATCH_REFERENCE_DATA to test on real recordings")
