"""Who may do what on this server, and how long the unused is kept."""

from dataclasses import dataclass
from typing import Literal

RoomCreators = Literal["anyone", "accounts", "admins"]


@dataclass(frozen=True)
class Policy:
    guests: bool = True
    sign_up: bool = True
    room_creators: RoomCreators = "anyone"
    guest_days: int = 180
    room_days: int | None = None
