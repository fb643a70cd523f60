"""The fixture for pytest, which finds this module by the package's entry point."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from .testing import Site


@pytest.fixture
def txnmon_site(monkeypatch: pytest.MonkeyPatch) -> "Iterator[Callable[..., Site]]":
    """Starts a txnmon.testing.Site with these arguments, and makes it the default site."""
    from .testing import Site

    with ExitStack() as stack:

        def start(*arguments: Any, **options: Any) -> Site:
            site = stack.enter_context(Site(*arguments, **options))
            stack.callback(site.print_log)  # which pytest shows if the test has failed
            monkeypatch.setenv("TXNMON_SITE", str(site.path))
            return site

        yield start
