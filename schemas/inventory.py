"""The user's network by name: who and what a policy can talk about."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, ConfigDict, Field, StringConstraints

from schemas.frozen import Frozen

MAX_ENTRIES = 100_000
MAX_NESTING = 32


def _as_list(value: object) -> object:
    """People leave the brackets off one item. With a comma it may be one item or several, so that stays an error."""
    if value is None:
        return ()
    return (value,) if isinstance(value, str) and "," not in value else value


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(_as_list)]


class Entry(Frozen):
    name: Text
    aliases: Texts = ()
    kind: str | None = None
    description: str | None = None


class Group(Entry):
    """An entry that stands for its own addresses or ports and its members', less its exceptions."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    members: Texts = ()
    except_: Texts = Field(default=(), validation_alias="except", serialization_alias="except")
    """Names, or prefixes in an endpoint and ports in a service."""


class Endpoint(Group):
    prefixes: Texts = ()


class Service(Group):
    ports: Texts = ()
    """`tcp/22`, `udp/5000-5010`, or a whole protocol: `icmp`, `ip/89`."""


class Middlebox(Entry):
    pass


class Contact(Entry):
    pass


class Inventory(Frozen):
    version: Literal[1] = 1
    timezone: Text = "UTC"
    default: Literal["allow", "deny"] | None = None
    """What a device does when no rule decides."""
    endpoints: tuple[Endpoint, ...] = ()
    services: tuple[Service, ...] = ()
    middleboxes: tuple[Middlebox, ...] = ()
    contacts: tuple[Contact, ...] = ()
