"""What the programs say of themselves."""

import os

import pytest

from support.stage import make_variable

VERSION = make_variable("PACKAGE_VERSION")
FILE_OF_PART = {
    "cobol": "txnmon-cobc",
    "nats": "txnmon-line",
    "postgresql": "txnmon-bridge",
    "python": "_worker.abi3.so",
    "systemd": "txnmon@.service",
}


def test_the_version_names_the_store_format_and_the_parts_that_were_built(site):
    parts = [part for part, file in FILE_OF_PART.items() if any(site.stage.prefix.rglob(file))]
    assert site.text("--version").splitlines() == [
        f"txnmon {VERSION}",
        "Store format: 2",
        f"Optional parts: {' '.join(parts) or 'none'}",
    ]
    assert site.json("--version") == {
        "version": VERSION,
        "store_format": 2,
        "optional_parts": parts,
    }


def test_every_program_answers_version_and_help_without_a_site(site):
    programs = [*site.stage.bin.iterdir(), *site.stage.prefix.glob("libexec/txnmon/*")]
    assert {"txnmon", "txnmond", "txnmon-worker"} <= {program.name for program in programs}
    for program in programs:
        version = site.execute(program, "--version").stdout
        assert version.splitlines()[0] == f"{program.name} {VERSION}"
        assert site.execute(program, "--help").stdout.split()[:2] == ["Usage:", program.name]
    assert not os.listdir(site.path)


@pytest.mark.parametrize("name", ["--version", "-h"])
def test_a_monitor_whose_name_spells_an_option_works(site, name):
    site.configure(
        f'N36 = ({{ monitor = "{name}"; queue = "WORK"; }});'
        'N37 = ({ program = "P"; transactions = ["JOB"]; queue = "WORK"; command = ["true"]; });'
    )
    site.start()
    assert site.show(site.submit("JOB", None, "--wait", N="1"))["state"] == "done"
