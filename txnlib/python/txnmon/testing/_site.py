"""A real site that lasts for one test."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from .._client import Client
from .._error import Error
from .._fields import Record, Value, text_of
from .._plans import Step
from .._records import texts_of
from . import _refdata
from ._folder import OUTSIDE, UNPROMPTED, Folder
from ._refdata import Source

Content = str | bytes | os.PathLike[str]

STATE = ("store", "journal", "backups", "logs", "run", "role")  # what txnmon keeps in a site
LOG_SHOWN = 20_000


def is_site(folder: Path) -> bool:
    return (folder / "refdata.cfg").exists() or (folder / "store").is_dir()


def holds_store(folder: Path) -> bool:
    """As a store's folder does under any name, or a backup, or another site."""
    places = folder, folder / "data", folder / "store"
    return any((each / "format").exists() and (each / "master.db").exists() for each in places)


def importable_from(script: Path) -> list[Path]:
    """The modules and packages beside a Python script."""
    if script.suffix != ".py":
        return []
    packages = (each.parent for each in script.parent.glob("*/__init__.py"))
    return [*script.parent.glob("*.py"), *(each for each in packages if each.name not in STATE)]


def copy(source: Path, target: Path, left_out: Collection[Path], above: tuple[Path, ...]) -> None:
    """It follows links, so that a handler cannot write through one into a real site."""
    source = source.resolve()
    if source in left_out or source in above or source == target.resolve():
        return
    if source.is_file():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
        target.chmod(source.stat().st_mode & 0o777 | 0o600)
    elif (source / "pyvenv.cfg").exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        target.symlink_to(source)
    elif source.is_dir() and not (above and holds_store(source)):
        target.mkdir(parents=True, exist_ok=True)
        for each in source.iterdir():
            is_state = each.name in STATE and not above and is_site(source)
            if not is_state and each.name not in (".git", "__pycache__"):
                copy(each, target / each.name, left_out, (*above, source))


class Site(Client):
    """
    A started site in a temporary folder, and its client. `refdata` is text, a file, or a folder to
    copy. `files` are more files: paths, or a mapping from names to text, bytes or paths. `keep`
    names settings that would be left out because they reach outside the site.
    """

    def __init__(
        self,
        refdata: Source = "",
        files: Mapping[str, Content] | Iterable[Source] | Source = (),
        *,
        sample: bool = False,
        keep: Collection[str] = (),
        timeout: float | None = None,
    ) -> None:
        self._folder = Folder()
        self.path = self._folder.path
        try:
            self._fill(refdata, files, sample, {keep} if isinstance(keep, str) else set(keep))
            self.run("start")
            super().__init__(self.path, timeout=timeout)
        except BaseException:
            self.print_log()
            self._folder.remove()
            raise

    @property
    def client(self) -> Client:
        return self

    def connect(self) -> Client:
        """Another client, which the caller closes."""
        return Client(self.path)

    def run(
        self, *arguments: object, input: str = "", check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        """Runs a txnmon command. With `check`, any exit status but 0 raises Error."""
        return self._folder.run(*arguments, input=input, check=check)

    def json(self, *arguments: object) -> list[Any]:
        """The objects that a command prints with --json."""
        lines = self.run(*arguments, "--json").stdout.split("\n")
        return [json.loads(line) for line in lines if line]

    def load(self, file: str, records: Mapping[str, Value] | Iterable[Record] | Source) -> None:
        """Loads a master file from a path, a text file's mapping, or a typed file's records."""
        if isinstance(records, str | os.PathLike):
            self.run("load", file, "--file", Path(records).absolute())
            return
        if isinstance(records, Mapping):
            records = [{"key": key, "value": text_of(value)} for key, value in records.items()]
        with tempfile.NamedTemporaryFile("w", dir=self.path, suffix=".jsonl") as lines:
            lines.writelines(json.dumps(texts_of(record, None)) + "\n" for record in records)
            lines.flush()
            self.run("load", file, "--file", lines.name)

    def write(self, name: str, content: Content) -> Path:
        """Puts a file in the site's folder. A script that begins with #! can be executed."""
        path = self.path / name
        if not path.resolve().is_relative_to(self.path):
            raise ValueError(f"{name} is not within the site's folder")
        if isinstance(content, os.PathLike):
            copy(Path(content).resolve(strict=True), path, [self.path], ())
            return path
        data = content.encode() if isinstance(content, str) else content
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        path.chmod(0o755 if data.startswith(b"#!") else 0o644)
        return path

    def log(self) -> str:
        path = self.path / "logs/txnmon.log"
        return path.read_text("utf-8", "replace") if path.exists() else ""

    def print_log(self) -> None:
        if log := self.log():
            print(f"The log of {self.path}:\n{log[-LOG_SHOWN:]}", end="", file=sys.stderr)

    def close(self) -> None:
        """Stops the site, and removes it."""
        try:
            super().close()
        finally:
            self._folder.remove()

    def __enter__(self) -> "Site":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if kind:
                self.print_log()
            super().__exit__(kind)
        finally:
            self._folder.remove()

    def __fspath__(self) -> str:
        return str(self.path)

    def _note_step(self, step: Step) -> None:
        """Nobody repairs a test's handler, so a wait for one that cannot start would never end."""
        for id, exchange in zip(step.awaited, step.exchanges):
            is_unsettled = exchange.replies and not exchange.error and not exchange.reply().number()
            if is_unsettled:
                for reason in self._reasons_to_wait(id):
                    if "which cannot be opened: " in reason:
                        raise Error(f"transaction {id} waits for {reason}", "unavailable", id)
                return

    def _reasons_to_wait(self, id: int) -> Iterator[str]:
        """Its own, those of its steps, and that of the first waiting work of its key."""
        report = self.show(id)
        if report.state != "waiting":
            return
        yield report.waits_for or ""
        for step in report.steps or ():
            for part in step, step.undo:
                if part and part.state == "waiting":
                    yield from self._reasons_to_wait(part.id)
        if report.key and not report.steps:
            for first in self.list(key=report.key, queue=report.queue, state="waiting", limit=1):
                if first.id < id and not first.due_at:
                    reason = self.show(first.id).waits_for
                    yield f"transaction {first.id}, which has the same key and waits for {reason}"

    def _fill(
        self,
        refdata: Source,
        files: Mapping[str, Content] | Iterable[Source] | Source,
        sample: bool,
        keep: set[str],
    ) -> None:
        if unknown := keep - OUTSIDE - UNPROMPTED:
            known = ", ".join(sorted(OUTSIDE | UNPROMPTED))
            raise ValueError(f"keep has {', '.join(unknown)}, but takes only {known}")
        if sample:
            self.run("init", "--sample")
        text, origin = _refdata.read(refdata)
        if origin:
            text = _refdata.with_includes(text, origin.parent)
            text = _refdata.with_sources_in(text, origin.parent)
            self._copy_site(origin.parent, text, whole=os.path.isdir(refdata))
        if isinstance(files, Mapping):
            named: dict[str, Content] = {str(name): each for name, each in files.items()}
        else:
            paths = map(Path, [files] if isinstance(files, str | os.PathLike) else files)
            named = {"." if path.is_dir() else path.name: path for path in paths}
        for name, content in named.items():
            self.write(name, content)
        left_out = OUTSIDE | UNPROMPTED if origin else OUTSIDE
        if not refdata and (self.path / "refdata.cfg").exists():
            text = (self.path / "refdata.cfg").read_text("utf-8-sig")
            left_out = OUTSIDE if sample else OUTSIDE | UNPROMPTED
        text = _refdata.with_includes(text, self.path)
        self.write("refdata.cfg", _refdata.without(text, left_out - keep))

    def _copy_site(self, folder: Path, text: str, whole: bool) -> None:
        """All of it but its state, or the files that the reference data names, with their modules."""
        settings = _refdata.settings(text)
        places = (each for each in settings if each.path in ("journal", "end_of_day.backup"))
        left_out = {self.path, *((folder / name).resolve() for each in places for name in each.texts)}
        if whole:
            copy(folder, self.path, left_out, ())
            return
        for name in {name for setting in settings for name in setting.texts}:
            parts = Path(os.path.normpath(name)).parts
            if parts and parts[0] not in ("/", "..", *STATE) and os.path.isfile(folder / name):
                is_environment = (folder / parts[0] / "pyvenv.cfg").exists()
                name = parts[0] if is_environment else name
                for each in [folder / name, *importable_from(folder / name)]:
                    copy(each, self.path / each.relative_to(folder), left_out, ())
