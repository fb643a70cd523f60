"""The Python package, as pip installs it."""

import shutil
import sys
import zipfile

from support.stage import SOURCE, make_variable

VERSION = make_variable("PACKAGE_VERSION")
PIP = [sys.executable, "-m", "pip", "--isolated", "--disable-pip-version-check", "--no-cache-dir"]
OFFLINE = ["--no-index", "--no-build-isolation"]

USER_TEST = """
import sys, txnmon

HANDLER = "import sys, txnmon; txnmon.serve(lambda txn: f'{sys.prefix} {txnmon.__file__}')"
REFDATA = '''N37 = (
  { program = "USUAL"; transactions = "USUAL"; coprocess = ["python3", "where.py"]; },
  { program = "ALONE"; transactions = "ALONE"; coprocess = ["python3", "-I", "where.py"]; } );'''

def test_a_handler_gets_txnmons_copy_unless_it_is_isolated(txnmon_site):
    site = txnmon_site(REFDATA, {"where.py": HANDLER})
    assert txnmon.__file__.startswith(sys.prefix)
    prefix, copy = site.call("USUAL", {"A": 1}).message.split()
    assert prefix == sys.prefix and "/txnmon/python/" in copy
    assert txnmon.call("ALONE", {"A": 1}).message.split() == [sys.prefix, txnmon.__file__]
"""


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def test_a_folder_a_wheel_and_a_git_url_each_give_the_package_that_make_installs(site):
    source = site.home / "source"
    shutil.copytree(SOURCE / "txnlib/python", source / "txnlib/python")
    shutil.copy(SOURCE / "pyproject.toml", source)
    site.execute("cp", "-r", source, "clone")
    clone = site.path / "clone"
    git = "git init -q && git add . && git -c user.name=t -c user.email=t@t commit -qm all"
    site.execute("sh", "-c", git, cwd=clone)
    before = contents(clone)

    site.execute(*PIP, "wheel", *OFFLINE, clone / "txnlib/python")
    wheel = site.path / f"txnmon-{VERSION}-py3-none-any.whl"
    installed = contents(next(site.stage.prefix.rglob("py.typed")).parent)
    for name, origin in {"folder": clone, "git": f"git+file://{clone}"}.items():
        site.execute(*PIP, "install", *OFFLINE, "--no-compile", "--target", name, origin)
        assert contents(site.path / name / "txnmon") == installed
    assert contents(clone) == before
    assert "txnmon/py.typed" in zipfile.ZipFile(wheel).namelist()

    site.execute(sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", "venv")
    python = site.path / "venv/bin/python"
    site.execute(python, *PIP[1:], "install", *OFFLINE, "--ignore-installed", "--no-compile", wheel)
    site.execute("rm", "-rf", "clone", "folder", "git")
    site.write("test_user.py", USER_TEST)
    assert "1 passed" in site.execute(python, "-m", "pytest", "--capture=sys", "test_user.py").stdout
