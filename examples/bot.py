"""A bot that pauses the film when someone says "!pause", and resumes it on "!play".

Make a bot in the room's settings with `chat.read`, `chat.send` and `playback.control`, then run:

    MATINEE_TOKEN=... python examples/bot.py http://localhost:8080 ROOM_ID
"""

import asyncio
import contextlib
import os
import sys
from typing import Any
from uuid import uuid4

import aiohttp

ORDERS = {"!pause": ("playback.pause", "Paused"), "!play": ("playback.play", "Playing")}
FINAL_CLOSE_CODES = (4401, 4403, 4404)  # The token was revoked, the bot removed, or the room deleted.


async def obey(socket: aiohttp.ClientWebSocketResponse) -> None:
    async def send(kind: str, request_id: str = "", **fields: Any) -> None:
        await socket.send_json({"type": kind, "id": request_id or uuid4().hex, **fields})

    await send("observe", resource="playback")
    await send("observe", resource="chat")
    # Frames are answered in order, so what arrives before this one's ack is history, and no order to us.
    await send("time", "caught-up")
    media, live = None, False
    replies: dict[str, str] = {}
    async for message in socket:
        match message.json() if message.type is aiohttp.WSMsgType.TEXT else None:
            case {"type": "state", "resource": "playback", "data": playback}:
                media = playback["media"]
            case {"type": "ack", "id": "caught-up"}:
                live = True
                print("Listening.", flush=True)
            case {"type": "event", "data": {"kind": "message", "id": said, "text": text, "user": user}}:
                if live and media and text in ORDERS:
                    kind, done = ORDERS[text]
                    replies[said] = f"{done}, as {user['name']} asked."
                    await send(kind, said, media=media)
            case {"type": "ack", "id": said} if said in replies:
                await send("chat.send", text=replies.pop(said))
            case {"type": "error", "message": reason}:
                print(reason, file=sys.stderr)


async def run(server: str, room: str, token: str) -> str:
    """Reconnects until the bot is no longer welcome, and says why."""
    async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {token}"}) as http:
        while True:
            try:
                async with http.ws_connect(f"{server}/api/rooms/{room}/ws") as socket:
                    await obey(socket)
                if socket.close_code in FINAL_CLOSE_CODES:
                    return f"The server closed the socket with code {socket.close_code}."
            except aiohttp.ClientError as error:
                if isinstance(error, aiohttp.WSServerHandshakeError) and error.status in (401, 403, 404):
                    return f"The server answered {error.status}. Check the token and the room's id."
                print(error, file=sys.stderr)
            await asyncio.sleep(2)


if __name__ == "__main__":
    if len(sys.argv) != 3 or "MATINEE_TOKEN" not in os.environ:
        sys.exit(__doc__)
    with contextlib.suppress(KeyboardInterrupt):
        sys.exit(asyncio.run(run(sys.argv[1].rstrip("/"), sys.argv[2], os.environ["MATINEE_TOKEN"])))
