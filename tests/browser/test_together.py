"""The room page, as people use it."""

import re

import pytest
from playwright.async_api import expect

from tests.browser.viewer import LAN_HOST, until


async def test_two_browsers_on_two_nodes_follow_each_other(cluster, visit, media):
    host = await visit(cluster.a.url.replace("127.0.0.1", LAN_HOST))
    await host.page.goto(host.base)
    assert not await host.peek("isSecureContext")
    await host.page.get_by_label("Your name").fill("Host")
    await host.page.get_by_label("Room name").fill("Film <b>club</b>")
    await host.button("Create room").click()
    await host.page.get_by_role("region", name="Player").get_by_label("Video URL").fill(media.url("clip.mp4"))
    await host.page.keyboard.press("Enter")

    await host.button("Copy invite link").click()
    await host.saw("Invite link copied")
    await host.button("Close").click()
    message = host.page.get_by_role("textbox", name="Message")
    await message.press("ControlOrMeta+v")
    await expect(message).to_have_value(re.compile(rf"{host.base}/r/.+#invite=.+"))

    guest = await visit(cluster.b)
    await guest.page.goto((await message.input_value()).replace(host.base, guest.base))
    await guest.page.get_by_label("Your name").fill("Guest")
    await guest.button("Join").click()
    await guest.until_video(lambda video: video.paused and video.position == 0)
    await guest.sees("Film <b>club</b>")

    await host.button("Play").click()
    await guest.until_video(lambda video: not video.paused and video.position > 0.2)
    await guest.page.get_by_label("Seek").fill("60")
    await host.until_video(lambda video: not video.paused and video.position >= 60)
    await guest.page.get_by_label("Speed").select_option("2")
    await host.until_video(lambda video: 1.8 <= video.rate <= 2.21)
    await guest.button("Pause").click()
    await host.until_video(lambda video: video.paused)

    async def gap():
        return abs((await host.video()).position - (await guest.video()).position)

    await until(gap, lambda seconds: seconds < 0.021)
    await host.say("<i>Good</i> evening")
    await guest.sees("<i>Good</i> evening")
    await guest.say("こんばんは")
    await host.sees("こんばんは")

    await guest.page.reload()
    await guest.sees("<i>Good</i> evening")
    await guest.until_video(lambda video: video.paused and video.position >= 60)
    assert host.playback_commands == ["playback.play"]
    assert guest.playback_commands == ["playback.seek", "playback.rate", "playback.pause"]


@pytest.mark.parametrize("name", ["no-cors/clip.mp4", "no-cors/no-ranges/clip.mp4"])
async def test_a_file_on_a_plain_web_server_follows_the_page_and_the_api(cluster, visit, media, name):
    """The host's clicks allow sound. The guest never clicks, so autoplay is blocked there."""
    host, guest = await visit(cluster.a), await visit(cluster.b)
    [film] = await host.open_room(media.url(name))
    await guest.enter(host)

    async def both(holds):
        for viewer in (host, guest):
            await viewer.until_video(holds)

    await both(lambda video: video.paused)
    await host.page.get_by_label("Seek").fill("20")
    await both(lambda video: video.paused and abs(video.position - 20) < 0.5)
    await host.button("Play").click()
    await both(lambda video: not video.paused and video.position > 20.5 and abs(video.rate - 1) < 0.11)
    await host.until_video(lambda video: not video.muted)
    await host.command("playback.seek", media=film, position=3)
    await both(lambda video: not video.paused and 3 < video.position < 20 and abs(video.rate - 1) < 0.11)
    await host.command("playback.pause", media=film)
    stopped = (await host.read("playback"))["position"]
    await both(lambda video: video.paused and abs(video.position - stopped) < 0.5)
    assert guest.playback_commands == []


async def test_controls_follow_permissions_and_the_page_says_why_it_ended(cluster, visit, media):
    host, guest = await visit(cluster.a), await visit(cluster.b)
    await host.open_room(media.url("clip.mp4"))
    await guest.enter(host)
    await expect(guest.button("Play")).to_be_enabled()

    await host.command("member.role", user=guest.user, role="viewer")
    await expect(guest.button("Play")).to_be_disabled()
    await expect(guest.page.get_by_label("Seek")).to_be_disabled()
    await guest.page.keyboard.press("k")

    await host.command("member.permissions", user=guest.user, grant=[], revoke=["chat.read"])
    await expect(guest.page.get_by_role("tab", name="Chat")).to_have_count(0)
    await host.say("While you were out")
    await host.command("member.permissions", user=guest.user, grant=[], revoke=[])
    await guest.sees("While you were out")

    await host.command("member.kick", user=guest.user)
    await guest.sees("You were removed")
    await expect(guest.page.locator("video")).to_have_count(0)
    await guest.page.reload()
    await guest.sees("You were removed")
    assert guest.playback_commands == []

    await host.command("room.delete")
    await host.sees("This room was deleted")
    await host.open_room()
    await host.sees("What shall we watch?")
    await host.api("DELETE", "sessions/current")
    await host.sees("You were signed out")


async def test_the_keyboard_runs_the_player_but_not_while_typing(cluster, visit, media):
    host = await visit(cluster.a)
    await host.open_room(media.url("clip.mp4"))
    await expect(host.page.get_by_label("Seek")).to_be_enabled()
    await host.page.get_by_role("textbox", name="Message").press_sequentially("k f m")
    await host.page.get_by_label("Seek").focus()
    for key in ("l", "ArrowRight", "ArrowRight", "ArrowLeft", "m"):
        await host.page.keyboard.press(key)
    await host.until_video(lambda video: round(video.position, 3) == 35 and video.muted)
    await host.page.keyboard.press("f")
    await expect(host.button("Exit full screen")).to_be_visible()
    await host.page.keyboard.press("Space")
    await host.until_video(lambda video: not video.paused)
    assert host.playback_commands == ["playback.seek"] * 4 + ["playback.play"]
