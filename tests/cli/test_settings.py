"""Each setting is declared once, in `Config`. The options, the variables and the manual follow from that."""

import re
import subprocess
import sys
from dataclasses import dataclass, fields
from ipaddress import ip_network
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from realtime.cli.commands import SettingOption, open_stores
from realtime.cli.serve import serve
from realtime.config import Config, setting
from tests.cli.helpers import environment

MANUAL = Path(__file__).parents[2] / "docs/operations.md"


def configured(*arguments, **variables):
    """The `Config` that `serve` would get."""
    received = []
    command = type(serve)("serve", callback=received.append)
    unset = {option.envvar: None for option in serve.params}
    CliRunner().invoke(command, arguments, env=unset | variables, catch_exceptions=False)
    return received[0]


def test_the_manual_lists_every_setting_with_its_default_and_choices():
    rows = re.findall(r"^\| `(--[a-z-]+)` \| (.*?) \| (.*) \|$", MANUAL.read_text(), re.MULTILINE)
    assert sorted(name for name, _, _ in rows) == sorted(option.opts[0] for option in serve.params)
    options = {option.opts[0]: option for option in serve.params}
    for name, default, meaning in rows:
        option = options[name]
        if option.is_flag:
            assert default == "Off", name
        elif name == "--data-dir":  # The real one depends on the user and the system.
            assert default == f"`~/.local/share/{option.default.name}`"
        elif option.show_default:
            assert default == f"`{option.default}`", name
        else:
            assert "`" not in default, f"{name} has no default value"
        assert all(f"`{choice}`" in meaning for choice in getattr(option.type, "choices", ())), name


def test_a_copy_of_the_database_gets_an_upload_folder_of_its_own(tmp_path):
    def folder(address, *options):
        with open_stores(configured("--database-url", f"postgresql://{address}", *options)) as config:
            return config.upload_dir

    original = folder("ann:one@db/films")
    assert folder("bob:two@db/films?connect_timeout=3") == original
    copies = [folder("ann:one@db/copy"), folder("ann:one@db:5433/films"), folder("ann:one@other/films")]
    assert len({original, *copies}) == 4
    assert folder("ann:one@db/copy", "--upload-dir", str(tmp_path)) == tmp_path


def test_no_options_give_the_defaults():
    assert configured() == Config()


def test_options_and_variables_reach_their_fields():
    assert configured(
        *("--no-guests", "--port", "0", "--public-url", "https://example.org/"),
        MATINEE_PORT="1",
        MATINEE_NO_SIGN_UP="true",
        MATINEE_NO_RATE_LIMITS="false",
        MATINEE_LOG_REQUESTS="true",
        MATINEE_ROOM_RETENTION="30",
        MATINEE_TRUSTED_PROXIES="10.0.0.0/8",
    ) == Config(
        guests=False,
        port=0,
        public_url="https://example.org",
        sign_up=False,
        log_requests=True,
        room_retention=30,
        trusted_proxies=(ip_network("10.0.0.0/8"),),
    )


def test_every_option_has_its_variable():
    for option in serve.params:
        assert option.envvar == f"MATINEE_{option.name.upper()}"


@pytest.mark.parametrize(
    ("arguments", "variable", "expected"),
    [([], None, ""), (["--shelves", "a", "--shelves", "b"], None, "ab"), ([], "c:d", "cd")],
)
def test_a_repeatable_setting_is_one_declaration(arguments, variable, expected):
    @dataclass
    class Extended:
        shelves: tuple[Path, ...] = setting((), "Folders.", type=click.Path(path_type=Path), multiple=True)

    option = SettingOption(fields(Extended)[0])
    command = click.Command("serve", params=[option], callback=dict)
    run = CliRunner().invoke(command, arguments, env={"MATINEE_SHELVES": variable}, standalone_mode=False)
    assert option.field_value(run.return_value["shelves"]) == tuple(map(Path, expected))


def test_a_config_never_shows_a_password():
    assert "hunter2" not in repr(
        Config(database_url="postgresql://u:hunter2@db", redis_url="redis://:hunter2@r")
    )


@pytest.mark.parametrize(
    ("arguments", "answer"),
    [(["--help"], "Commands:"), (["serve", "--public-url", "nowhere"], "--public-url must start")],
)
def test_help_and_mistakes_do_not_load_the_server(arguments, answer):
    command = [sys.executable, "-X", "importtime", "-m", "realtime", *arguments]
    run = subprocess.run(command, env=environment(), capture_output=True, text=True, check=False)
    assert answer in run.stdout + run.stderr
    loaded = set(re.findall(r"\| +([\w.]+)$", run.stderr, re.MULTILINE))
    assert "realtime.config" in loaded
    assert not loaded & {"aiohttp", "realtime.app", "realtime.engine", "realtime.features"}
