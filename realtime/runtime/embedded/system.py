"""The user that the embedded servers run as, and the errors of starting them."""

import os
import pwd
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from click import ClickException

from realtime.files import path_exists

_UNPRIVILEGED = ("postgres", "nobody")


class EmbeddedError(ClickException):
    """The embedded servers cannot run. The message is for the user, and says what to do."""


class FolderInUse(EmbeddedError):
    """Another process owns the data folder."""


@dataclass(frozen=True)
class Account:
    """The user that the servers run as. PostgreSQL refuses to run as root, and nothing here needs it."""

    uid: int
    gid: int

    @classmethod
    def for_servers(cls, files: Path | None = None, users: tuple[str, ...] = _UNPRIVILEGED) -> Self:
        """The current user; for root, whoever owns the existing `files`, or else an unprivileged user."""
        if os.geteuid() != 0:
            return cls(os.geteuid(), os.getegid())
        if files is not None and path_exists(files) and (status := files.stat()).st_uid != 0:
            return cls(status.st_uid, status.st_gid)
        for name in users:
            try:
                entry = pwd.getpwnam(name)
            except KeyError:
                continue
            return cls(entry.pw_uid, entry.pw_gid)
        raise EmbeddedError(
            "PostgreSQL cannot run as root and there is no user 'nobody': run as another user."
        )

    @property
    def is_current(self) -> bool:
        return self.uid == os.geteuid()

    def process_options(self) -> dict[str, Any]:
        """Arguments that make `subprocess` run a program as this account."""
        return {} if self.is_current else {"user": self.uid, "group": self.gid, "extra_groups": []}

    def own_folder(self, folder: Path) -> None:
        """Make `folder` exist, private to this account. If root made it as a copy, chown its contents too."""
        folder.mkdir(mode=0o700, exist_ok=True)
        if not self.is_current and folder.stat().st_uid != self.uid:
            for path in [*folder.rglob("*"), folder]:
                os.chown(path, self.uid, self.gid, follow_symlinks=False)
        folder.chmod(0o700)
