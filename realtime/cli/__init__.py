"""The `matinee` command.

Commands import the server only when they run, so that help and mistakes are answered without loading it.
"""

from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

import click

from realtime.cli.admin import admin
from realtime.cli.backups import backup, restore
from realtime.cli.maintenance import doctor, repair_fences, start_afresh
from realtime.cli.serve import serve


@click.group(
    commands=[serve, admin, backup, restore, start_afresh, repair_fences, doctor],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="matinee", prog_name="Matinee")
def main() -> None:
    """Watch video together in the browser, on your own server."""
    # Both distributions install the same files, and pip lets the later one overwrite them.
    with suppress(PackageNotFoundError):
        if (library := version("matinee-consistency")) != version("matinee"):
            raise click.ClickException(
                f"matinee-consistency {library} is installed beside Matinee {version('matinee')}, which "
                "includes its own version of that library: install Matinee in an environment of its own."
            )
