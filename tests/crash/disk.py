"""A disk that loses power. tests/crash/shim.c records what was synced; the rest is at its mercy."""

import os
import random
import shutil
from collections import Counter
from pathlib import Path

SECTOR = 512
# The store relies on a disk to write a page of a table whole. Its log and its journal may tear
# at any sector.
PAGE = 4096


class Disk:
    """From its making on, all that the site runs has the shim."""

    def __init__(self, site, seed):
        self.tally = Counter()
        self._site = site
        self._random = random.Random(seed)
        self._folder = site.home / "disk"
        self._make_folder(self._folder)
        # Without the sanitizers and the library, it can be loaded into any program, such as Python.
        flags = ["-D_GNU_SOURCE", "-O2", "-fno-sanitize=all", "-Wl,--as-needed"]
        shim = site.build_module("shim.so", (Path(__file__).parent / "shim.c").read_text(), *flags)
        site.environment |= {"LD_PRELOAD": str(shim), "SHIM_DISK": str(self._folder)}
        self._boot = site.home / "boot_id"
        self._write(self._boot, b"0")
        site.environment["SHIM_BOOT_ID"] = str(self._boot)
        site.environment["ASAN_OPTIONS"] += ":verify_asan_link_order=0"

    def _own(self, path):
        os.chown(path, self._site.owner.uid, self._site.owner.gid)

    def _make_folder(self, path):
        path.mkdir(0o700)
        self._own(path)

    def _write(self, path, content):
        path.write_bytes(content)
        self._own(path)

    def _record(self, inode, suffix):
        path = self._folder / f"{inode}.{suffix}"
        return path.read_bytes() if path.exists() else b""

    def _survives(self, what):
        survives = self._random.random() < self._luck
        self.tally[f"unsynced {what} {'kept' if survives else 'dropped'}"] += 1
        return survives

    def _content(self, name, inode, live):
        """Each block that differs from its last sync is the old or the new, and so is the size."""
        if name == "reserve":
            return b""  # it is never synced, and too large to copy at each cut
        old = self._record(inode, "synced")
        new = live.read_bytes()
        if old == new:
            return old
        size = len(new) if len(old) == len(new) or self._survives("sizes") else len(old)
        old, new = old.ljust(size, b"\0"), new.ljust(size, b"\0")
        unit = SECTOR if name.startswith("log.") or ".open" in name else PAGE
        blocks = ((old[at : at + unit], new[at : at + unit]) for at in range(0, size, unit))
        return b"".join(b if a == b or self._survives("blocks") else a for a, b in blocks)[:size]

    def _remains(self, folder, only=None):
        """By name, the content of each file that is left, and the same again for each folder."""
        lines = self._record(folder.stat().st_ino, "names").decode().splitlines()
        old = {name: int(inode) for name, inode in map(str.split, lines)}
        new = {path.name: path.stat().st_ino for path in folder.iterdir()}
        remains = {}
        for name in only or sorted({*old, *new}):
            is_new = old.get(name) == new.get(name) or self._survives("folder entries")
            inode = (new if is_new else old).get(name)
            live = folder / name if is_new else self._folder / f"{inode}.live"
            if inode and live.is_dir():
                remains[name] = self._remains(live)
            elif inode:
                remains[name] = self._content(name, inode, live)
        return remains

    def _lay_down(self, folder, remains):
        """Writes them, and records them as synced."""
        for name, content in remains.items():
            path = folder / name
            if isinstance(content, dict):
                self._make_folder(path)
                self._lay_down(path, content)
            else:
                self._write(path, content)
                self._write(self._folder / f"{path.stat().st_ino}.synced", content)
                os.link(path, self._folder / f"{path.stat().st_ino}.live")
        names = "".join(f"{name} {(folder / name).stat().st_ino}\n" for name in remains)
        self._write(self._folder / f"{folder.stat().st_ino}.names", names.encode())

    def cut(self, luck=None):
        """
        Leaves the site as a power cut might. No process of the site may be running. `luck` is the
        chance that an unsynced change is kept.
        """
        self._luck = self._random.choice([0, 0, 0.5, 0.9]) if luck is None else luck
        remains = self._remains(self._site.path, only=["store", "journal", "role"])
        self.erase()
        self._lay_down(self._site.path, remains)
        self.tally["power cuts"] += 1
        self._write(self._boot, b"%d" % self.tally["power cuts"])
        attempts = self._site.path / "run/attempts"  # it is never synced
        if attempts.exists() and not self._survives("files of attempts"):
            self._write(attempts, bytes(attempts.stat().st_size))

    def erase(self):
        for name in "store", "journal":
            shutil.rmtree(self._site.path / name, ignore_errors=True)
        (self._site.path / "role").unlink(missing_ok=True)
        for record in self._folder.iterdir():
            record.unlink()

    def forget_sync(self, folder):
        (self._folder / f"{folder.stat().st_ino}.names").unlink()
