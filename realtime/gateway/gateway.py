"""What every handler on a node shares."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import structlog
from aiohttp import web

from realtime.core import limits
from realtime.core.decoding import check_storable, convert
from realtime.core.errors import Code, Refusal, as_refusal
from realtime.core.execution import Envelope, execute, find_command
from realtime.core.services import Caller, Services
from realtime.gateway import frames
from realtime.gateway.hub import Hub
from realtime.gateway.metrics import Metrics

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Gateway:
    services: Services
    hub: Hub
    metrics: Metrics

    async def run_command(
        self, caller: Caller, room: str, envelope: Envelope, fields: Mapping[str, Any]
    ) -> bytes:
        """Returns the ack, as JSON. The caller has been authenticated, so the limits spent are their own."""
        command = find_command(envelope.type)
        began, result = time.perf_counter(), "ok"
        try:
            rate = limits.RATE_OF_COMMAND.get(command.name, limits.COMMANDS)
            await limits.spend(self.services, (rate, caller.require_token().user))
            decoded = convert(fields, command.fields)
            return frames.ack_json(
                envelope.id, await execute(self.services, caller, room, command, envelope.id, decoded)
            )
        except Exception as error:
            result = refusal.code if (refusal := as_refusal(error)) else Code.INTERNAL
            raise
        finally:
            self.metrics.commands.labels(command.name, result).inc()
            self.metrics.command_seconds.observe(time.perf_counter() - began)


GATEWAY = web.AppKey("gateway", Gateway)


def explain(error: Exception) -> Refusal:
    """What the client is told about any error. A bug is logged, and its details stay here."""
    if refusal := as_refusal(error):
        return refusal
    log.error("A request failed", exc_info=error)
    return Refusal(Code.INTERNAL, "The server failed on this request. Its log has the details.")


def id_to_echo(frame: Mapping[str, Any]) -> str | None:
    """The frame's id, if an error can carry it back, whatever else is wrong."""
    request_id = frame.get("id")
    if not isinstance(request_id, str) or len(request_id) > 1024:
        return None
    try:
        check_storable(request_id.replace("\0", ""))
    except Refusal:
        return None
    return request_id
