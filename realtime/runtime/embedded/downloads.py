"""Downloads programs from conda-forge or the apt archive. Each appears in the cache whole or not at all."""

import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import platformdirs

from realtime.files import path_exists, try_lock
from realtime.runtime.embedded.system import EmbeddedError

T = TypeVar("T")


class FetchError(Exception):
    """One source cannot supply a program; the next one may."""


@dataclass(frozen=True)
class Source:
    name: str
    # Takes an empty scratch folder and the final place; returns the tree to move there.
    fetch: Callable[[Path, Path], Path]


def cache_folder() -> Path:
    if chosen := os.environ.get("MATINEE_CACHE_DIR"):
        return Path(chosen).absolute()
    # Root's servers run as another user, who cannot enter root's home.
    if os.geteuid() == 0:
        return platformdirs.site_cache_path("matinee")
    return platformdirs.user_cache_path("matinee")


def report(progress: str) -> None:
    print(progress, file=sys.stderr, flush=True)


def find_or_fetch(title: str, name: str, find: Callable[[], T | None], sources: Sequence[Source]) -> T:
    """Return what `find` finds. If that is nothing, try each source to fill the cache's folder `name`."""
    if (found := find()) is not None:
        return found
    target = cache_folder() / name
    failures = []
    try:
        with _download_lock(target, title):
            if (found := find()) is not None:
                return found
            for source in sources:
                report(f"Fetching {title} from {source.name} into {target} (first run only)...")
                try:
                    _install(source, target)
                except FetchError as error:
                    reason = str(error)
                else:
                    if (found := find()) is not None:
                        return found
                    shutil.rmtree(target)
                    reason = _why_unusable()
                report(f"  Not from there: {reason}")
                failures.append(f"{source.name}: {reason}")
    except OSError as error:
        raise EmbeddedError(
            f"Cannot download {title} into {target.parent} ({error.strerror}): "
            "set MATINEE_CACHE_DIR to a folder that you can write to."
        ) from error
    raise EmbeddedError(
        f"Could not download {title} ({'; '.join(failures)}): check the network, or install it yourself."
    )


def run_step(*command: str | Path, cwd: Path) -> None:
    """Run one step of a download, showing its output as progress and keeping its errors as the reason."""
    with subprocess.Popen(
        command,
        cwd=cwd,
        env={**os.environ, "LC_ALL": "C"},
        umask=0o022,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as process:
        assert process.stdout is not None
        last = "no output"
        try:
            for line in filter(None, map(str.strip, process.stdout)):
                last = line
                if line.startswith(("Get:", "Fetched", "Need to get")):
                    report(f"  {line}")
        except BaseException:
            process.kill()
            raise
    if process.returncode != 0:
        raise FetchError(last.rstrip("."))


def _why_unusable() -> str:
    if os.geteuid() == 0:
        return "it is too old, or the cache folder is closed to users other than root"
    return "it is too old, or does not run here"


@contextmanager
def _download_lock(target: Path, title: str) -> Iterator[None]:
    for folder in reversed(target.parents):
        if not path_exists(folder):
            folder.mkdir(exist_ok=True)
            folder.chmod(0o755)  # Whatever the umask, the servers' account has to get in.
    with target.with_name(f".{target.name}.lock").open("a") as lock:
        if not try_lock(lock.fileno()):
            report(f"Waiting for another process that is fetching {title}...")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _install(source: Source, target: Path) -> None:
    prefix = f".{target.name}.partial-"
    for abandoned in target.parent.glob(f"{prefix}*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=prefix, dir=target.parent, ignore_cleanup_errors=True) as scratch:
        tree = source.fetch(Path(scratch), target)
        tree.chmod(0o755)
        if path_exists(target):  # An earlier download that no longer runs, as after a system upgrade.
            target.rename(Path(scratch, "outdated"))
        tree.rename(target)


def conda_source(spec: str, channel: str = "conda-forge") -> Source:
    def fetch(scratch: Path, target: Path) -> Path:
        # In a process of its own, so that the server never carries the solver's threads and memory.
        installer = Path(__file__).with_name("conda_install.py")
        run_step(sys.executable, "-P", installer, channel, spec, scratch, target, cwd=scratch)
        return scratch / "tree"

    return Source(channel, fetch)


def debian_source(*packages: str) -> Source:
    """Unpacks packages from the system's own apt archive. It needs no root, and installs nothing."""
    return Source("the system's package archive", partial(_fetch_with_apt, packages))


def library_folders(root: Path) -> list[Path]:
    """Where an unpacked tree keeps the shared libraries that the system lacked."""
    return [*root.glob("usr/lib/*-linux-*"), *root.glob("lib/*-linux-*")]


def _fetch_with_apt(packages: tuple[str, ...], scratch: Path, _target: Path) -> Path:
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
