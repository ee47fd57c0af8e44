"""Programs from the system's own apt archive, unpacked into a folder. Needs no root and installs nothing."""

import shutil
from functools import partial
from pathlib import Path

from realtime.embedded.cache import FetchError, Source, report, run_step


def source(*packages: str) -> Source:
    return Source("the system's package archive", partial(_fetch, packages))


def library_folders(root: Path) -> list[Path]:
    """Where an unpacked tree keeps the shared libraries that the system lacked."""
    return [*root.glob("usr/lib/*-linux-*"), *root.glob("lib/*-linux-*")]


def _fetch(packages: tuple[str, ...], scratch: Path, _target: Path) -> Path:
    if not (shutil.which("apt-get") and shutil.which("dpkg-deb")):
        raise FetchError("this is not Debian or Ubuntu")
    lists, archives, tree = scratch / "lists", scratch / "archives", scratch / "tree"
    for folder in (lists / "partial", archives / "partial", tree):
        folder.mkdir(parents=True)
    # The system's hooks would tidy or rebuild the system's own caches.
    settings = scratch / "apt.conf"
    hooks = ("APT::Update::Pre-Invoke", "APT::Update::Post-Invoke", "APT::Update::Post-Invoke-Success")
    settings.write_text("".join(f"#clear {hook};\n" for hook in hooks))
    apt = [
        "apt-get",
        "--quiet",
        f"--config-file={settings}",
        f"--option=Dir::State::Lists={lists}",
        f"--option=Dir::State::extended_states={scratch / 'extended_states'}",
        f"--option=Dir::Cache={scratch}",
        f"--option=Dir::Cache::Archives={archives}",
        f"--option=Dir::Log={scratch}",
        "--option=Debug::NoLocking=true",
        "--option=Acquire::Languages=none",
        "--option=Acquire::Retries=2",
    ]
    run_step(*apt, "update", cwd=scratch)
    download = ["install", "--download-only", "--reinstall", "--no-install-recommends", "--yes"]
    run_step(*apt, *download, *packages, cwd=scratch)
    report("  Unpacking...")
    for package in archives.glob("*.deb"):
        run_step("dpkg-deb", "--extract", package, tree, cwd=scratch)
    return tree
