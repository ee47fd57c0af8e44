"""What a username and a password may be, and whom the operator lets do what."""

import unicodedata
from typing import Annotated

import msgspec

from realtime.core.decoding import Fields, require_line
from realtime.core.errors import Code, Refusal
from realtime.core.passwords import Password
from realtime.core.people import PersonName
from realtime.core.policy import Policy
from realtime.core.rights import Login

SHORTEST_PASSWORD = 8
Username = Annotated[str, msgspec.Meta(max_length=64)]


class NewName(Fields, frozen=True):
    name: PersonName

    def __post_init__(self) -> None:
        require_line("name", self.name)


class Credentials(Fields, frozen=True):
    username: Username
    password: Password


class NewCredentials(Credentials, frozen=True):
    def __post_init__(self) -> None:
        require_line("username", self.username)
        if self.username != self.username.strip():
            raise Refusal(Code.INVALID, "A username cannot begin or end with a space. Remove it.")
        require_long_enough(self.password)


class NewPassword(Fields, frozen=True):
    new_password: Password

    def __post_init__(self) -> None:
        require_long_enough(self.new_password)


def require_long_enough(password: str) -> None:
    if len(password) < SHORTEST_PASSWORD:
        raise Refusal(
            Code.INVALID, f"A password needs at least {SHORTEST_PASSWORD} characters. Choose a longer one."
        )


def username_key(username: str) -> str:
    """Usernames that differ only in case, in Unicode form or by invisible characters are the same one."""
    visible = "".join(char for char in username if unicodedata.category(char) != "Cf")
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", visible).casefold()).strip()


def require_person(login: Login) -> Login:
    if login.only_room is not None or login.only_permissions is not None:
        raise Refusal(Code.FORBIDDEN, "This token works only inside its own room.")
    return login


def require_admin(login: Login) -> None:
    if not require_person(login).admin:
        raise Refusal(Code.FORBIDDEN, "Only an administrator of this server can do this.")


def may_create_rooms(policy: Policy, login: Login | None) -> bool:
    """For nobody, whether they could once they had given a name."""
    if login is None:
        return policy.guests and policy.room_creators == "anyone"
    allowed = {"anyone": True, "accounts": login.username is not None, "admins": False}
    return login.admin or allowed[policy.room_creators]


def require_room_creator(policy: Policy, login: Login) -> None:
    if not may_create_rooms(policy, require_person(login)):
        who = "administrators" if policy.room_creators == "admins" else "people with an account"
        raise Refusal(Code.FORBIDDEN, f"On this server only {who} can create rooms. Sign in as one.")
