"""An owner hands a room over while changing it, and then tries to delete it."""

import asyncio


async def hand_over(client):
    owner, heir = await client.new_guest(), await client.new_guest()
    room = await client.new_room(owner)
    await client.command(room, heir, "join", {"invite": room.invite})

    def rename(person, mark):
        fields = {"settings": {"name": str(mark)}}
        return client.command(room, person, "settings.update", fields, may_fail=True, value=mark)

    await asyncio.gather(
        client.command(room, owner, "room.transfer", {"user": heir.id}, subject=heir.id), rename(owner, 1)
    )
    await asyncio.gather(client.command(room, owner, "room.delete", may_fail=True), rename(heir, 2))
    await client.read(room, owner, "settings", client.any_node())
    await client.command(room, heir, "room.delete")
    await client.pause(3.0)
