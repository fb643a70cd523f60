"""The README and docs/ as a reader meets them. docs/contributing.md has the form of an example."""

import pwd
import re
import shlex
from itertools import zip_longest

import pytest

from support.nats import Server
from support.postgres import Postgres
from support.processes import OWNER
from support.stage import SOURCE

README = SOURCE / "README.md"
PAGES = sorted((SOURCE / "docs").glob("*.md"))
FENCED = re.compile(r"(?ms)^ *```(\w*)\n(.*?)^ *```\n")
USERS = f"clerk|{re.escape(pwd.getpwuid(OWNER.uid).pw_name)}"  # on a page, and in a run
SHOW_STATUS = "echo $?"
WITH_EXAMPLES = [page for page in [README, *PAGES] if FENCED.search(page.read_text())]
# By the words before a block, the shell text that does what they say with that block as its input.
FILE_STEPS = {
    r"\bas `([\w.]+)`": "cat >{0}",
    r"to the end of `([\w.]+)`": "cat >>{0}",
    r"to the list `(\w+)` in `([\w.]+)`": (
        "grep -q '^{0} = ($' {1} && sed -i '/^{0} = ($/r /dev/stdin' {1}"
    ),
    r"\bin `([\w.]+)`": '[[ $(<{0}) = *"$(cat)"* ]]',
}
# In an indented block: a setting, or a command or a statement with no placeholder and no gdb.
RUNNABLE = re.compile(
    r"(?m)^ {4,}(?:\w+ = .*"
    r"|(?!.*(?:\[|gdb|STORE-ID))"
    r"(?:txnmon|txnmon-cobc|cc|psql|python3|SELECT|UPDATE|DELETE) [^ (].*)"
)


# Examples


def commands_of(transcript):
    """Shell text that prints each command and runs it. A failure must be shown to the reader."""
    commands = re.findall(r"(?m)^\$ (.*)$", transcript)
    for command, following in zip_longest(commands, commands[1:]):
        yield f"printf '$ %s\\n' {shlex.quote(command)}; (exit $status)"
        yield f"{command}\nstatus=$?"
        if following != SHOW_STATUS:
            yield '[ $status = 0 ] || echo "exit status $status"'


def file_step(before, content):
    for words, step in FILE_STEPS.items():
        if found := re.search(words + r": ?\Z", re.sub(r"\s+", " ", before)):
            step = step.format(*found.groups())
            return f"printf %s {shlex.quote(content)} | {{ {step}; }} || echo 'not {found[0]}'"
    pytest.fail(f"this is neither a console nor a named file:\n{content}")


def session_of(text):
    """A script that does what a page tells its reader to, and what the page says it prints."""
    script, shown = ["exec 2>&1; status=0"], ""
    for block in FENCED.finditer(text):
        language, content = block.groups()
        if language == "console":
            script += commands_of(content)
            shown += content
        else:
            script.append(file_step(text[: block.start()], content))
    return "\n".join(script), shown


def without_particulars(transcript):
    """Masks what differs from one run to the next."""
    for particular, mask in [
        (r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", "TIME"),
        (r'"at":"[^"]+"', '"at":TIME'),
        (rf'"user":"({USERS})"', '"user":USER'),
        (rf"  (USER|{USERS})  +", "  USER  "),
        (r"\S*/backups/[\d-]+", "backups/DAY"),
        (r"/home/clerk|/\S*/txnmon-test-\w+", "HOME"),
        (r"\S+:HOME", "HOST:HOME"),
        (r"aside-[\d-]+", "aside-TIME"),
        (r"(Bus\. date +|business date is |business day |, and opened )[\d-]{10}", r"\1DAY"),
        (r"[0-9a-f]{8}-[0-9a-f-]{27}", "UUID"),
        (r"\bafter [\d.]+ s\b", "after DURATION"),
        (r" +\d+\.\d(?=  [A-Z]+  )", " SECONDS"),
        (r"\bbegin at \d+", "begin at ID"),
        (r"\bis that of \S+Z", "is that of TIME"),
        (r"\bpid \d+", "pid PID"),
        (r"(,|edit|retry|[Rr]eversed *) by \S+", r"\1 by USER"),
    ]:
        transcript = re.sub(particular, mask, transcript)
    return transcript


def steps_of(transcript):
    """Each command with its output."""
    return re.split(r"(?m)^(?=\$ )", without_particulars(transcript))


def agrees(shown, printed):
    """A line of three dots stands for any output, but not for a failure."""
    elided = r"(?:(?!exit status \d+\n|not .*`).*\n)+".join(map(re.escape, shown.split("...\n")))
    return re.fullmatch(elided, printed)


@pytest.fixture
def postgres():
    server = Postgres()
    try:
        server.start()
        yield server
    finally:
        server.close()


@pytest.fixture
def nats():
    with Server("-js") as server:
        yield server


def prepare_shell(site):
    """pkg-config finds the staged library, and no example can send real mail."""
    stage, folder = site.stage, site.home / "setup"
    folder.mkdir()
    (description,) = stage.prefix.rglob("txnmon.pc")
    text = re.sub(r"(?m)^prefix=.*", f"prefix={stage.prefix}", description.read_text())
    (folder / "txnmon.pc").write_text(
        text.replace("Libs:", " ".join(["Libs:", *stage.sanitizer_flags]))
    )
    (folder / "mail").symlink_to("/bin/true")
    site.environment["PKG_CONFIG_PATH"] = str(folder)
    site.environment["PATH"] = f"{folder}:{site.environment['PATH']}"


def follow(text, stage, make_site, request):
    """Does what a page says. Returns what the page shows, and what was printed."""
    site = make_site(re.search(r"mkdir ~/(\w+)", text)[1])
    prepare_shell(site)
    if "$ txnmon-cobc" in text:
        stage.require("txnmon-cobc")
    if stage.sanitizer_flags and re.search(r"'valgrind|\$ txnmon-cobc|\$ PYTHONPATH=", text):
        pytest.skip("as it is printed, an example cannot load the sanitizers")
    if "127.0.0.1" in text:
        stage.require("txnmon-line")
        text = text.replace("4222", str(request.getfixturevalue("nats").port))
    if "$ psql" in text:
        stage.require("txnmon-bridge")
        server = request.getfixturevalue("postgres")
        site.environment |= {"PGHOST": "127.0.0.1", "PGPORT": str(server.port), "PGUSER": "admin"}
        site.environment["PATH"] = f"{server.programs}:{site.environment['PATH']}"
    script, shown = session_of(text)
    site.path.rmdir()  # the reader makes it
    return shown, site.execute("bash", "-c", script, cwd=site.home).stdout


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_the_examples_print_what_the_page_shows(page, stage, make_site, request):
    shown, printed = map(steps_of, follow(page.read_text(), stage, make_site, request))
    pairs = zip_longest(shown, printed, fillvalue="")
    assert [(each, got) for each, got in pairs if not agrees(each, got)] == []


def test_no_example_is_left_where_it_is_not_run():
    unrun = [
        (page.name, line)
        for page in [README, *PAGES]
        for pattern in (r"(?m)^ *\$ .*", RUNNABLE)
        for line in re.findall(pattern, prose_of(page))
    ]
    unrun += [
        (page.name, line)
        for page in WITH_EXAMPLES
        for language, content in FENCED.findall(page.read_text())
        for line in re.findall(r"(?m)^ *\$ .*", content)
        if language != "console" or line.startswith(" ")
    ]
    assert unrun == []


# Links


def prose_of(page):
    return FENCED.sub("", page.read_text())


def anchors_of(page):
    """Those that a Markdown viewer gives its headings. A repeated heading gets a number."""
    names = [
        re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        for heading in re.findall(r"(?m)^#+ (.*)$", prose_of(page))
    ]
    return {
        f"{name}-{earlier}" if (earlier := names[:place].count(name)) else name
        for place, name in enumerate(names)
    }


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors_of(target))


def test_every_link_leads_to_a_file_and_a_heading():
    links = [
        (page, link)
        for page in [README, *PAGES]
        for link in re.findall(r"\]\((?!https?://)(.*?)\)", prose_of(page))
    ]
    assert links
    assert [(page.name, link) for page, link in links if not leads_somewhere(page, link)] == []


def test_no_page_links_outside_the_folder_that_is_installed():
    outside = re.compile(r"\]\((?!https?://)([^)#]*/.*?)\)")
    assert [(page.name, link) for page in PAGES for link in outside.findall(prose_of(page))] == []


def test_the_installed_readme_leads_to_the_installed_pages(stage):
    readme = stage.prefix / "share/doc/txnmon/README.md"
    links = re.findall(r"\]\((?!https?://)(.*?)\)", prose_of(readme))
    assert {page.name for page in PAGES} <= set(links)
    assert [link for link in links if not leads_somewhere(readme, link)] == []


def test_the_readme_lists_every_page_once():
    listed = re.findall(r"(?m)^\| \[[^]]+\]\(docs/([^)#]+)\) \|", README.read_text())
    assert sorted(listed) == sorted(page.name for page in PAGES)


@pytest.mark.parametrize("name", ["architecture.md", "contributing.md"])
def test_the_paths_that_contributors_are_sent_to_exist(name):
    text = prose_of(SOURCE / "docs" / name)
    paths = re.findall(r"`((?:txnlib|refdata|monitors|tools|tests|man)/[a-z0-9_./-]*)`", text)
    assert paths
    assert [path for path in paths if not (SOURCE / path).exists()] == []
