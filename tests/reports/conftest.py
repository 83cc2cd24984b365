import pytest

from testbed.browser import CHROMIUM, chromium
from testbed.pages import Reader


@pytest.fixture(scope="session")
def reader(tmp_path_factory):
    """One browser for every report."""
    if not CHROMIUM:
        pytest.skip("needs chromium")
    with chromium(tmp_path_factory.mktemp("profile")) as browser:
        yield Reader(browser)
