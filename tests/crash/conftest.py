"""The fixtures of the system tests, the size and seed of a run, and its summary."""

from collections import Counter

import pytest

from crash.bank import Bank
from system.conftest import make_site, site, stage  # noqa: F401

# A long run is made of rounds, each on a new site, so that the checker's memory is bounded.
LONGEST_ROUND = {"kills": 1000, "cuts": 100, "takeovers": 25}


def pytest_addoption(parser):
    parser.addoption("--seed", type=int, default=1, help="of the first round")
    parser.addoption("--kills", type=int, default=150, help="how many processes to kill")
    parser.addoption("--cuts", type=int, default=8, help="how often to cut the power")
    parser.addoption("--takeovers", type=int, default=6, help="how often a standby takes over")


def pytest_generate_tests(metafunc):
    for name, most in LONGEST_ROUND.items():
        if name in metafunc.fixturenames:
            total = metafunc.config.getoption(name)
            sizes = [min(most, total - done) for done in range(0, total, most)]
            rounds = list(enumerate(sizes, metafunc.config.getoption("seed")))
            metafunc.parametrize(["seed", name], rounds, ids=[f"seed{n}" for n, _ in rounds])


def pytest_terminal_summary(terminalreporter):
    """Adds up what the tests that passed have put in `user_properties`."""
    totals = Counter()
    for report in terminalreporter.stats.get("passed", []):
        totals.update(dict(report.user_properties))
    for name, total in totals.items():
        terminalreporter.write_line(f"{total:>12,} {name}")


@pytest.fixture(autouse=True)
def without_leak_check(site):  # noqa: F811
    """The leak check traces its own process at exit, and reports a signal then as an error."""
    site.environment["ASAN_OPTIONS"] += ":detect_leaks=0"


@pytest.fixture
def bank(site):  # noqa: F811
    return Bank(site)
