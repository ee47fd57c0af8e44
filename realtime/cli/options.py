from collections.abc import Callable
from typing import Any

import click


def option(name: str, **settings: Any) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """A click option that is also read from MATINEE_<NAME>, whichever subcommand it belongs to."""
    variable = "MATINEE_" + name.removeprefix("--").replace("-", "_").upper()
    return click.option(name, envvar=variable, show_envvar=True, show_default=True, **settings)
