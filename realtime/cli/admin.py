"""`matinee admin`. Each command joins the cluster for a moment, so it takes effect on all nodes at once."""

import sys
from collections.abc import Awaitable, Callable, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, TypeVar

import click

from realtime.cli.commands import Command, require_data, run_in_cluster
from realtime.config import Config
from realtime.errors import as_refusal

if TYPE_CHECKING:
    from realtime.features.admin.operator import Operator

T = TypeVar("T")
_search = click.argument("search", default="")
_limit = click.option(
    "--limit",
    type=click.IntRange(1, 100_000),
    default=50,
    show_default=True,
    help="How many to show at most.",
)


def _run(config: Config, work: Callable[["Operator"], Awaitable[T]], *, may_be_first: bool = False) -> T:
    from realtime.engine.decoding import check_storable
    from realtime.features.admin.operator import Operator

    if not may_be_first:
        require_data(config)
    try:
        check_storable(list(click.get_current_context().params.values()))
        return run_in_cluster(config, lambda services: work(Operator(services, admin=None)))
    except Exception as error:
        if refusal := as_refusal(error):
            raise click.ClickException(refusal.message) from error
        raise


def _ask_password() -> str:
    """Never an option, which the shell's history and the process list would show."""
    if sys.stdin.isatty():
        return str(click.prompt("New password", hide_input=True, confirmation_prompt=True))
    if password := sys.stdin.readline().rstrip("\r\n"):
        return password
    raise click.ClickException("No password was given: run this in a terminal, or pipe the password in.")


def _day(milliseconds: int) -> str:
    return datetime.fromtimestamp(milliseconds / 1000, UTC).date().isoformat()


def _print_table(heading: Sequence[str], rows: Sequence[Sequence[str]], limit: int) -> None:
    widths = [max(map(len, column)) for column in zip(heading, *rows, strict=True)]
    for row in (heading, *rows):
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())
    if len(rows) == limit:
        click.echo("There may be more: raise --limit.", err=True)


@click.group()
def admin() -> None:
    """Manage users and rooms, whether or not the server is running.

    Give each command the --data-dir, or both URLs, that `serve` has. USER is a username or a user's id.
    Passwords are asked for, or read from standard input.
    """


def _create(config: Config, username: str, *, is_admin: bool) -> None:
    from realtime.engine.decoding import convert
    from realtime.features.accounts.rules import NewCredentials

    fields = {"username": username, "password": _ask_password()}
    person = _run(
        config,
        lambda operator: operator.create_account(convert(fields, NewCredentials), admin=is_admin),
        may_be_first=True,
    )
    click.echo(f"Created the {'administrator' if is_admin else 'account'} {username}, with id {person.id}.")


@admin.command(cls=Command)
@click.argument("username")
def create_admin(config: Config, username: str) -> None:
    """Create an administrator's account."""
    _create(config, username, is_admin=True)


@admin.command(cls=Command)
@click.argument("username")
def create_account(config: Config, username: str) -> None:
    """Create an ordinary account."""
    _create(config, username, is_admin=False)


def _on_user(config: Config, user: str, work: Callable[["Operator", str], Awaitable[T]]) -> T:
    async def find_and_work(operator: "Operator") -> T:
        return await work(operator, (await operator.find_user(user)).id)

    return _run(config, find_and_work)


@admin.command(cls=Command)
@click.argument("user")
def reset_password(config: Config, user: str) -> None:
    """Set a password, and end the account's logins and bots."""
    from realtime.engine.decoding import convert
    from realtime.features.accounts.rules import NewPassword

    fields = {"new_password": _ask_password()}
    _on_user(
        config, user, lambda operator, found: operator.reset_password(found, convert(fields, NewPassword))
    )
    click.echo(f"{user} has the new password, and is signed out everywhere.")


@admin.command(cls=Command)
@click.argument("user")
def promote(config: Config, user: str) -> None:
    """Make an account an administrator."""
    _on_user(config, user, lambda operator, found: operator.set_admin(found, admin=True))
    click.echo(f"{user} is an administrator.")


@admin.command(cls=Command)
@click.argument("user")
def demote(config: Config, user: str) -> None:
    """Make an administrator an ordinary account."""
    _on_user(config, user, lambda operator, found: operator.set_admin(found, admin=False))
    click.echo(f"{user} is not an administrator.")


@admin.command(cls=Command)
@click.argument("user")
def allow_library(config: Config, user: str) -> None:
    """Let a user browse the library and add its films."""
    _on_user(config, user, lambda operator, found: operator.set_library(found, allowed=True))
    click.echo(f"{user} may use the library.")


@admin.command(cls=Command)
@click.argument("user")
def deny_library(config: Config, user: str) -> None:
    """Take the library from a user."""

    async def deny(operator: "Operator", found: str) -> bool:
        await operator.set_library(found, allowed=False)
        return (await operator.find_user(found)).admin

    if _on_user(config, user, deny):
        click.echo(f"{user} may use the library for as long as they are an administrator: see demote.")
    else:
        click.echo(f"{user} may not use the library.")


@admin.command(cls=Command)
@click.argument("user")
def ban(config: Config, user: str) -> None:
    """Shut a user out of the server and every room."""
    owned = _on_user(config, user, lambda operator, found: operator.ban(found))
    click.echo(f"{user} is banned.")
    for room in owned:
        click.echo(f"They still own the room {room}: see close-room and hand-over.")


@admin.command(cls=Command)
@click.argument("user")
def unban(config: Config, user: str) -> None:
    """Let a banned user use the server again."""
    _on_user(config, user, lambda operator, found: operator.unban(found))
    click.echo(f"{user} is not banned.")


@admin.command(cls=Command)
@click.argument("room")
def close_room(config: Config, room: str) -> None:
    """Delete the room with this id, for everyone."""
    _run(config, lambda operator: operator.close_room(room))
    click.echo(f"The room {room} is deleted.")


@admin.command(cls=Command)
@click.argument("room")
@click.argument("user")
def hand_over(config: Config, room: str, user: str) -> None:
    """Make a user the owner of a room."""
    _on_user(config, user, lambda operator, found: operator.hand_over(room, found))
    click.echo(f"{user} owns the room {room}.")


@admin.command(cls=Command)
@_search
@click.option("--room", metavar="ROOM", help="Only the members of the room with this id.")
@_limit
def users(config: Config, search: str, room: str | None, limit: int) -> None:
    """List users, or find them by name."""
    from realtime.features.admin.search import SearchQuery, find_users

    query = SearchQuery(search, limit)
    found = _run(config, lambda operator: find_users(operator.services.coordinator.database, query, room))
    rows = [
        (
            user.id,
            ("admin" if user.admin else user.kind)
            + (", sso" if user.sso else "")
            + (", library" if user.library else "")
            + (", banned" if user.banned else ""),
            _day(user.seen_at),
            user.username or "-",
            user.name,
        )
        for user in found
    ]
    _print_table(("ID", "KIND", "SEEN", "USERNAME", "NAME"), rows, limit)


@admin.command(cls=Command)
@_search
@_limit
def rooms(config: Config, search: str, limit: int) -> None:
    """List rooms, or find them by name or owner's id."""
    from realtime.features.admin.search import SearchQuery, find_rooms

    found = _run(
        config,
        lambda operator: find_rooms(operator.services.coordinator.database, SearchQuery(search, limit)),
    )
    rows = [(r.id, str(r.members), _day(r.seen_at), r.owner.id if r.owner else "-", r.name) for r in found]
    _print_table(("ID", "MEMBERS", "USED", "OWNER", "NAME"), rows, limit)


@admin.command(cls=Command)
@_limit
def audit(config: Config, limit: int) -> None:
    """List what administrators and these commands did."""
    from realtime.features.admin.operator_log import OperatorLogQuery, load_log

    query = OperatorLogQuery(limit=limit)
    page = _run(config, lambda operator: load_log(operator.services.coordinator.database, query))
    rows = [
        (
            datetime.fromtimestamp(entry.at / 1000, UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            f"{entry.actor.id} {entry.actor.name}" if entry.actor else "command line",
            entry.action,
            entry.room or "-",
            f"{entry.user.id} {entry.user.name}" if entry.user else "-",
        )
        for entry in page.items
    ]
    _print_table(("TIME", "BY", "ACTION", "ROOM", "USER"), rows, limit)
