"""Unpacks one of Debian's browsers into the cache folder, with a script named `launch` that starts it."""

import os
import shlex
import subprocess
from functools import partial
from pathlib import Path
from xml.sax.saxutils import escape

from realtime.runtime.embedded.downloads import FetchError, Source, debian_source, library_folders

_FONTS = ("fontconfig-config", "fonts-dejavu-core", "fonts-liberation", "fonts-noto-color-emoji")


def debian_browser(package, *more_packages, folder=None):
    packages = debian_source(package, *more_packages, *_FONTS)
    return Source(packages.name, partial(_unpack, packages, Path("usr/lib", folder or package, package)))


def runs(program):
    return subprocess.run([program, "--version"], capture_output=True, check=False).returncode == 0


def _unpack(packages, program, scratch, target):
    tree = packages.fetch(scratch, target)
    if not (tree / program).exists():
        raise FetchError(f"its {program.name} package holds no browser")
    folders = [target / folder.relative_to(tree) for folder in library_folders(tree)]
    libraries = [target / program.parent, *folders, *(folder / "pulseaudio" for folder in folders)]
    # With no fonts, text has no size and nothing made of text counts as visible.
    (tree / "fonts.conf").write_text(
        f"""<fontconfig>
  <dir>{escape(str(target))}/usr/share/fonts</dir>
  <dir>/usr/share/fonts/opentype/noto</dir> <!-- Chinese, for screenshots, if it is installed. -->
  <cachedir prefix="xdg">fontconfig</cachedir>
  <include>{escape(str(target))}/usr/share/fontconfig/conf.avail/45-latin.conf</include>
  <include>{escape(str(target))}/usr/share/fontconfig/conf.avail/49-sansserif.conf</include>
  <include>{escape(str(target))}/usr/share/fontconfig/conf.avail/60-latin.conf</include>
</fontconfig>
"""
    )
    launcher = tree / "launch"
    launcher.write_text(
        f"""#!/bin/sh
export LD_LIBRARY_PATH={shlex.quote(os.pathsep.join(map(str, libraries)))}
export FONTCONFIG_FILE={shlex.quote(str(target / "fonts.conf"))}
exec {shlex.quote(str(target / program))} "$@"
"""
    )
    launcher.chmod(0o755)
    return tree
