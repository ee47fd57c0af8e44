"""The same relay on python-socketio, with aiohttp and uvloop."""

import sys

import socketio
import uvloop
from aiohttp import web

server = socketio.AsyncServer(async_mode="aiohttp", transports=["websocket"], ping_interval=3600)


@server.event
async def connect(sid, environ):
    await server.enter_room(sid, "room")


@server.event
async def say(sid, data):
    await server.emit("said", data, room="room")


app = web.Application()
server.attach(app)
web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), loop=uvloop.new_event_loop(), print=None)
