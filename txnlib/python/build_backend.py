"""
Builds the package for pip, by PEP 517 and PEP 660. Unlike setuptools, it needs nothing from an
index, and writes nothing into the source, where build/ is make's.
"""

import base64
import hashlib
import io
import re
import sys
import tarfile
import zipfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
(VERSION,) = re.findall(r'__version__ = "(.*)"', (HERE / "txnmon/__init__.py").read_text("utf-8"))
NAME = f"txnmon-{VERSION}"

METADATA = f"""\
Metadata-Version: 2.1
Name: txnmon
Version: {VERSION}
Summary: Handlers, clients and tests for the txnmon transaction monitor
License: MIT
Classifier: Framework :: Pytest
Classifier: Operating System :: POSIX :: Linux
Classifier: Typing :: Typed
Requires-Python: >=3.10
""".encode()
ENTRY_POINTS = b"[pytest11]\ntxnmon.pytest_plugin = txnmon.pytest_plugin\n"
WHEEL = b"Wheel-Version: 1.0\nGenerator: txnmon\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
DESCRIPTION = {
    f"{NAME}.dist-info/METADATA": METADATA,
    f"{NAME}.dist-info/entry_points.txt": ENTRY_POINTS,
}


def package_files() -> dict[str, bytes]:
    paths = sorted(HERE.glob("txnmon/**/[!.]*"))
    wanted = (path for path in paths if path.suffix in (".py", ".pyi", ".typed"))
    return {str(path.relative_to(HERE)): path.read_bytes() for path in wanted}


def write_wheel(folder: str, files: dict[str, bytes]) -> str:
    files = {**files, **DESCRIPTION, f"{NAME}.dist-info/WHEEL": WHEEL}
    record, lines = f"{NAME}.dist-info/RECORD", ""
    for name, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        lines += f"{name},sha256={digest},{len(content)}\n"
    files[record] = f"{lines}{record},,\n".encode()
    path = Path(folder, f"{NAME}-py3-none-any.whl")
    with zipfile.ZipFile(path, "w") as wheel:
        for name, content in files.items():
            member = zipfile.ZipInfo(name)  # with a fixed date, so that builds are the same
            member.external_attr = 0o100644 << 16
            wheel.writestr(member, content, zipfile.ZIP_DEFLATED)
    return path.name


def build_wheel(wheel_directory: str, *_: object, **__: object) -> str:
    return write_wheel(wheel_directory, package_files())


def build_editable(wheel_directory: str, *_: object, **__: object) -> str:
    return write_wheel(wheel_directory, {"txnmon.pth": bytes(HERE)})


def build_sdist(sdist_directory: str, *_: object, **__: object) -> str:
    own = {name: (HERE / name).read_bytes() for name in ("pyproject.toml", "build_backend.py")}
    path = Path(sdist_directory, f"{NAME}.tar.gz")
    with tarfile.open(path, "w:gz") as archive:
        for name, content in {**package_files(), **own, "PKG-INFO": METADATA}.items():
            member = tarfile.TarInfo(f"{NAME}/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return path.name


def write_description(folder: str) -> None:
    """For Debian's package, so that pytest finds the plugin."""
    for name, content in DESCRIPTION.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_bytes(content)


if __name__ == "__main__":
    write_description(sys.argv[1])
