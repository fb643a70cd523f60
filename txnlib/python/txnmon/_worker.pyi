"""The extension in monitors/worker/python/, which is installed with txnmon and not from here."""

from collections.abc import Callable

from ._backend import Backend, Texts

INTERFACE: int

def take_over(input: int, output: int, /) -> int | bytes:
    """Waits for the first transaction. Gives the link to the worker, or else what it has read."""

def serve(link: int, run: Callable[[Backend], tuple[str, str, Texts]], /) -> None:
    """Returns when the program is closed, or after an attempt in which a call was interrupted."""
