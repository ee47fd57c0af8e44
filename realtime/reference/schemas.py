"""JSON Schemas for every declared type, and for the frames made of them."""

import inspect
from typing import Any

import msgspec

from realtime.engine.commands import Command
from realtime.engine.decoding import Fields, RequestId
from realtime.engine.endpoints import Document, Redirect, Stream
from realtime.engine.engine import Observe, Unobserve
from realtime.engine.feature import Catalog
from realtime.engine.peers import SERVER_FRAMES, ErrorFrame
from realtime.engine.resources import Events, Resource

Schema = dict[str, Any]
EMPTY: Schema = {"type": "object", "properties": {}, "additionalProperties": False}
_SOCKET_ONLY = {
    "observe": (Observe, "Get a resource now, and whenever it changes."),
    "unobserve": (Unobserve, "Get nothing more of a resource."),
    "time": (Fields, "Ask for the cluster's clock. The result is `{now}`, in Unix milliseconds."),
}


def about(documented: object) -> str:
    return " ".join((inspect.getdoc(documented) or "").split())


def http_data(resource: Resource) -> Any:
    return resource.latest_data if isinstance(resource, Events) else resource.data


def closed_object(**properties: Schema) -> Schema:
    return {**EMPTY, "properties": properties, "required": list(properties)}


class Schemas:
    def __init__(self, catalog: Catalog, prefix: str) -> None:
        self.catalog = catalog
        self._prefix = prefix
        declared: list[Any] = [RequestId, *SERVER_FRAMES, *(fields for fields, _ in _SOCKET_ONLY.values())]
        declared += [
            kind for command in self.catalog.requests.values() for kind in (command.fields, command.result)
        ]
        declared += [
            kind
            for resource in self.catalog.resources.values()
            for kind in (resource.data, http_data(resource))
        ]
        declared += [kind for e in self.catalog.endpoints for kind in (e.body, e.query, e.result)]
        declared = [
            kind for kind in declared if kind not in (None, type(None), bytes, Document, Stream, Redirect)
        ]
        schemas, named = msgspec.json.schema_components(declared, ref_template=prefix + "{name}")
        self._by_type: dict[object, Schema] = dict(zip(declared, schemas, strict=True))
        self.named: dict[str, Schema] = dict(sorted(named.items()))
        for name, schema in self.named.items():
            schema.pop("title", None)
            # Defaults make a field optional only in what clients send. The server writes every field,
            # except one that may be `UNSET`.
            if (
                "properties" in schema
                and "additionalProperties" not in schema
                and name != ErrorFrame.__name__
            ):
                schema["required"] = [
                    field
                    for field, kind in schema["properties"].items()
                    if field in schema["required"] or "default" in kind
                ]

    def of(self, kind: object) -> Schema:
        return self._by_type.get(kind, EMPTY)

    def resolve(self, schema: Schema) -> Schema:
        return self.named[str(schema["$ref"]).removeprefix(self._prefix)] if "$ref" in schema else schema

    def commands(self) -> list[Schema]:
        return [
            self._frame(
                name,
                command.fields,
                f"{about(command.handler)} Needs: {command.need}.",
                expires=isinstance(command, Command),
            )
            for name, command in sorted(self.catalog.requests.items())
        ]

    def client_frames(self) -> list[Schema]:
        return [*(self._frame(name, *details) for name, details in _SOCKET_ONLY.items()), *self.commands()]

    def server_frames(self) -> list[Schema]:
        return [self.of(frame) for frame in SERVER_FRAMES]

    def _frame(self, name: str, fields: type[Fields], description: str, expires: bool = False) -> Schema:
        own = self.resolve(self.of(fields))
        frame = closed_object(type={"const": name}, id=self.of(RequestId))
        frame["properties"] |= own["properties"] | (
            {"expires": {"anyOf": [{"type": "number"}, {"type": "null"}]}} if expires else {}
        )
        frame["required"] += own["required"]
        return {"title": name, "description": description, **frame}


def frame_schemas(catalog: Catalog) -> Schema:
    schemas = Schemas(catalog, "#/$defs/")
    by_resource = [
        {
            "if": {"properties": {"resource": {"const": name}}, "required": ["resource"]},
            "then": {"properties": {"data": schemas.of(resource.data)}},
        }
        for name, resource in sorted(catalog.resources.items())
    ]
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Matinee WebSocket frames",
        "anyOf": [{"$ref": "#/$defs/ClientFrame"}, {"$ref": "#/$defs/ServerFrame"}],
        "$defs": {
            "ClientFrame": {"oneOf": schemas.client_frames()},
            "ServerFrame": {"oneOf": schemas.server_frames(), "allOf": by_resource},
            **schemas.named,
        },
    }
