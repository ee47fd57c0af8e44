"""The generated files. A running server also serves the two that programs read."""

import json
from collections.abc import Callable
from functools import cache

from realtime.core.endpoints import Call, Document, endpoint
from realtime.gateway.reference.openapi import openapi
from realtime.gateway.reference.schemas import Schema, frame_schemas
from realtime.gateway.reference.tables import tables
from realtime.gateway.reference.typescript import typescript


@cache
def _as_json(make: Callable[[], Schema]) -> str:
    return json.dumps(make(), indent=1, ensure_ascii=False) + "\n"


@endpoint("GET", "/api/openapi.json")
async def describe_http(call: Call) -> Document:
    """This server's OpenAPI document."""
    return Document("application/json", _as_json(openapi).encode())


@endpoint("GET", "/api/frames.schema.json")
async def describe_frames(call: Call) -> Document:
    """The JSON Schemas of this server's WebSocket frames."""
    return Document("application/json", _as_json(frame_schemas).encode())


def generated_files() -> dict[str, str]:
    """By path in the checkout."""
    return {
        "docs/openapi.json": _as_json(openapi),
        "docs/frames.schema.json": _as_json(frame_schemas),
        "docs/api.md": tables(),
        "static/src/net/protocol.ts": typescript(),
    }
