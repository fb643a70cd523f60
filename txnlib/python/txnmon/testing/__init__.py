"""Test handlers and their clients. docs/python-testing.md is the manual."""

from ._run import Attempt, FollowOn, run
from ._site import Site

__all__ = ["Attempt", "FollowOn", "Site", "run"]
