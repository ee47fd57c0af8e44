"""What a username and a password may be, and whom the operator lets do what."""

import unicodedata
from typing import Annotated

import msgspec

from consistency import Rate
from realtime.access.passwords import Password
from realtime.access.rights import Login, PersonName
from realtime.config import Config
from realtime.engine.decoding import Fields, require_name
from realtime.errors import Refusal

ACCOUNT_CHANGES = Rate("changes to an account", burst=20, every=5)
MIN_PASSWORD_LENGTH = 8
Username = Annotated[str, msgspec.Meta(max_length=64)]


class NewName(Fields, frozen=True):
    name: PersonName

    def __post_init__(self) -> None:
        require_name("name", self.name)


class Credentials(Fields, frozen=True):
    username: Username
    password: Password


class NewCredentials(Credentials, frozen=True):
    def __post_init__(self) -> None:
        require_name("username", self.username)
        if self.username != self.username.strip():
            raise Refusal("username.has_outer_space")
        require_long_enough(self.password)


class NewPassword(Fields, frozen=True):
    new_password: Password

    def __post_init__(self) -> None:
        require_long_enough(self.new_password)


def require_long_enough(password: str) -> None:
    if len(password) < MIN_PASSWORD_LENGTH:
        raise Refusal("password.too_short", min=MIN_PASSWORD_LENGTH)


def username_key(username: str) -> str:
    """Usernames that differ only in case, in Unicode form or by invisible characters are the same one."""
    visible = "".join(char for char in username if unicodedata.category(char) != "Cf")
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", visible).casefold()).strip()


def require_passwords(config: Config) -> None:
    if config.sso_only:
        raise Refusal("sso.only")


def may_create_rooms(config: Config, login: Login | None) -> bool:
    """For nobody, whether they could once they had given a name."""
    if login is None:
        return config.guests and config.room_creators == "anyone"
    allowed = {"anyone": True, "accounts": login.username is not None, "admins": False}
    return login.admin or allowed[config.room_creators]


def require_room_creator(config: Config, login: Login) -> None:
    if may_create_rooms(config, login):
        return
    if config.room_creators == "admins":
        raise Refusal("room.needs_admin")
    raise Refusal("room.needs_account")
