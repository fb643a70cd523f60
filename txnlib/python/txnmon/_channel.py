"""A coprocess's input and output, where nothing else in the process can reach them."""

import io
import os
import sys


class Channel:
    """Takes descriptors 0 and 1, and leaves an empty input and the error output in their place."""

    def __init__(self) -> None:
        self.input = os.dup(0)
        self.output = os.dup(1)
        self.link: int | None = None  # to the worker, once this process has taken that over
        self.owner = os.getpid()
        self.withheld = False
        os.register_at_fork(after_in_child=self.withhold)
        with open(os.devnull, "rb", buffering=0) as empty:
            os.dup2(empty.fileno(), 0)
        os.dup2(2, 1)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")

    def withhold(self) -> None:
        """Puts /dev/null in its place, since a child would flush its copy of the buffers."""
        if self.withheld:
            return  # in a child's child, the numbers may mean other files
        self.withheld = True
        with open(os.devnull, "r+b", buffering=0) as nothing:
            for descriptor in self.input, self.output, self.link:
                if descriptor is not None:
                    os.dup2(nothing.fileno(), descriptor, inheritable=False)

    def check_owner(self) -> None:
        if os.getpid() != self.owner:
            raise RuntimeError("a child process cannot use a transaction; pass it plain values")


taken: list[Channel] = []


def take_channel() -> Channel:
    if not taken:
        taken.append(Channel())
    return taken[0]
