"""How a person appears to others."""

from typing import Annotated

import msgspec

PersonName = Annotated[str, msgspec.Meta(max_length=64)]


class Person(msgspec.Struct, frozen=True):
    id: str
    name: str
