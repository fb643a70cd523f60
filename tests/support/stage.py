"""The product as `make stage` installed it, and the building of C against it."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TXNMON_BUILD", SOURCE / "build")).resolve()
# Where tools/quickstart unpacks the programs that the machine lacks.
UNPACKED = Path(os.environ.get("TXNMON_UNPACKED", SOURCE / "build/unpacked"))


@cache
def make_variable(name):
    found = re.search(rf"^{name} = (.*)$", (BUILD / "Makefile").read_text(), re.MULTILINE)
    return found[1]


class Stage:
    """A copy in `folder`, because the user who runs it may be unable to enter the checkout."""

    def __init__(self, folder):
        assert (BUILD / "stage").is_dir(), f"run `make stage` in {BUILD}, or set TXNMON_BUILD"
        self._folder = folder
        shutil.copytree(BUILD / "stage", folder / "stage", symlinks=True)
        # As the Debian package does, or each Python handler would compile the module as it starts.
        (module,) = folder.rglob("python/txnmon")
        subprocess.run([sys.executable, "-m", "compileall", "-q", module], check=True)
        subprocess.run(["chmod", "-R", "a+rX", folder], check=True)
        self.prefix = folder / "stage" / make_variable("prefix").lstrip("/")
        self.bin = self.prefix / "bin"
        self.sanitizer_flags = make_variable("SANITIZER_CFLAGS").split()
        self._built = {}

    def require(self, program):
        """Skips the test if that optional program was not built."""
        if not any(self.prefix.rglob(program)):
            pytest.skip(f"configured without {program}")

    def pkg_config(self, *options):
        (description,) = self.prefix.rglob("txnmon.pc")
        command = ["pkg-config", f"--define-variable=prefix={self.prefix}", *options, description]
        # It puts a backslash before each byte of a path that is not ASCII.
        words = shlex.split(subprocess.check_output(command, encoding="latin-1"))
        return [os.fsdecode(word.encode("latin-1")) for word in words]

    def compile(self, source, *flags):
        """Returns the file that C text builds to. The same text is built once."""
        if (source, flags) not in self._built:
            output = self._folder / f"built-{len(self._built)}"
            command = [
                *shlex.split(make_variable("CC")),
                *("-g", "-Wall", "-Werror", *self.sanitizer_flags, "-o", output, "-xc", "-"),
                *flags,
                *self.pkg_config("--cflags", "--libs"),
            ]
            subprocess.run(command, input=source, text=True, check=True)
            self._built[source, flags] = output
        return self._built[source, flags]
