"""Uses of single sign-on, against the real provider, by someone who is in the room."""

import secrets
from urllib.parse import urlencode

from tests.load.bench.features.uses import Use, use_of
from tests.support.api import Client


def serve_options(realm):
    return [f"--{name.replace('_', '-')}={value}" for name, value in realm.settings().items()]


async def _member(scene):
    """With their subject. Each has a room to be checked in again when a login ends."""
    subject = secrets.token_hex(6)
    return await scene.realm.sign_in(await scene.member(), subject, bring_rooms=True), subject


@use_of("POST /api/sso/sessions")
async def bringing_a_room(scene):
    guest = await scene.member()
    result = yield Use(await scene.realm.trip(guest, secrets.token_hex(6)) | {"bring_rooms": True}, guest)
    await Client(guest.api, guest.base, result["token"]).command(scene.room, "member.leave")


@use_of("POST /api/sso/confirmations")
async def confirming(scene):
    member, subject = await _member(scene)
    yield Use(await scene.realm.trip(member, subject, fresh=True), member)
    await member.command(scene.room, "member.leave")


@use_of("POST /api/sso/logout")
async def logging_out(scene):
    member, subject = await _member(scene)
    yield Use(file=urlencode({"logout_token": scene.realm.logout_token(sub=subject)}).encode())
    await (await scene.realm.sign_in(member, subject)).command(scene.room, "member.leave")
