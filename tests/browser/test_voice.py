"""Calls between three Chromiums on two nodes, direct and through a relay."""

import asyncio
import subprocess
from types import SimpleNamespace

import pytest
from playwright.async_api import expect

from realtime.engine.messages import MAX_SIGNAL_BYTES
from realtime.features.voice.rules import MAX_SEATS
from realtime.runtime.embedded.coturn import SETTINGS
from realtime.runtime.embedded.programs import find_coturn
from tests.browser.calls import caller, energies, hears, holds, join, routes
from tests.browser.viewer import LAN_HOST, until
from tests.support.nodes import NodeProcess
from tests.support.servers import free_port
from tests.voice.seats import pass_time
from tests.voice.turn import RELAY_HOST

pytestmark = pytest.mark.full_chromium  # The headless shell has no microphone.

OPEN = "connections.filter((it) => it.signalingState !== 'closed')"
MICROPHONES_OFF = "microphones.every((it) => it.readyState === 'ended')"
FILM_VOLUME = "document.querySelector('video').volume"


async def three(visit, nodes, *urls):
    ann, bob, cat = [await caller(visit, node) for node in nodes]
    await ann.open_room(*urls, name="Ann")
    await asyncio.gather(bob.enter(ann, "Bob"), cat.enter(ann, "Cat"))
    return ann, bob, cat


async def all_hear(*people):
    await asyncio.gather(*(hears(one, *(other for other in people if other is not one)) for one in people))


async def test_a_direct_call_with_its_controls_and_a_page_that_ignores_its_mute(cluster, visit, media):
    ann, bob, cat = people = await three(visit, [cluster.a, cluster.b, cluster.b], media.url("long.webm"))
    await ann.sees("can see your IP address")
    loaded_call = "performance.getEntriesByType('resource').some((it) => it.name.includes('/call-'))"
    assert not await ann.peek(loaded_call)
    await bob.peek("lose = 4")
    await asyncio.gather(*map(join, people))
    await all_hear(*people)
    assert await ann.peek(f"{loaded_call} && microphones[0].getSettings().echoCancellation")
    assert await ann.peek("connections.every((it) => it.getConfiguration().iceServers.length === 0)")
    assert await routes(ann) <= {"host", "prflx"}
    offers = [frame["sdp"] for each in people for frame in each.sent if frame["type"] == "voice.signal"]
    assert 0 < max(map(len, offers)) < MAX_SIGNAL_BYTES / 2

    # Space is still the player's, though the focus was left on what is now the button for leaving.
    await ann.until_video()
    await ann.page.keyboard.press("Space")
    await until(lambda: ann.read("playback"), lambda state: state["playing"] or state["wait"])
    await ann.page.keyboard.press("Space")

    # The film gives way to a voice, and comes back to the viewer's own volume.
    await ann.page.get_by_role("slider", name="Volume", exact=True).fill("0.5")
    await holds(ann, f"{FILM_VOLUME} === 0.15")
    await ann.button("Who is in the call").click()
    row = ann.page.locator(".voice-person").filter(has_text="Bob")
    await expect(row).to_contain_text("Speaking")
    await ann.page.get_by_role("slider", name="Volume of Cat").fill("0")
    await hears(ann, bob)
    await bob.button("Turn microphone off").click()
    await expect(row).to_contain_text("Microphone off")
    await holds(ann, f"{FILM_VOLUME} === 0.5 && localStorage['matinee.volume'] === '0.5'")

    await bob.button("Who is in the call").click()
    await bob.page.get_by_label("Push to talk").check()
    await bob.page.keyboard.press("Escape")
    await bob.page.keyboard.down("v")
    await hears(ann, bob)
    await bob.page.keyboard.up("v")
    await expect(row).to_contain_text("Microphone off")
    await bob.page.get_by_role("textbox", name="Message").focus()
    await bob.page.keyboard.down("v")
    assert not await bob.peek("microphones[0].enabled")
    await bob.page.keyboard.up("v")
    await bob.button("Hold to talk (V)").hover()
    await bob.page.mouse.down()
    await ann.page.get_by_role("slider", name="Volume of Cat").fill("0.4")
    await hears(ann, bob, cat)
    await holds(ann, f"document.querySelector('[data-voice=\"{cat.user}\"]').volume === 0.4")

    # Cat's page never learns of the mute. Nor does Bob's from the server, but Ann's tells it.
    for each in (bob, cat):
        await each.peek("deaf = true")
    await ann.command("member.mute", user=cat.user)
    await all_hear(ann, bob)
    await holds(ann, f"{OPEN}.length === 1")
    await holds(bob, f"{OPEN}.filter((it) => it.getSenders()[0].track).length === 1")
    assert await cat.peek("microphones[0].readyState === 'live' && microphones[0].enabled")

    # A page that stays cut off stops trusting its roster.
    await bob.peek("skipped += 41_000")
    await bob.sees("The call is paused")
    assert await energies(bob) == {}
    await expect(row).to_contain_text("Paused")
    for each in (bob, cat):
        await each.peek("deaf = false; skipped += 10_000")
        await each.page.evaluate("socket.close()")
    await cat.sees("you may no longer talk")
    assert await cat.peek(MICROPHONES_OFF)
    await all_hear(ann, bob)
    await holds(bob, f"{OPEN}.length === 1")
    await ann.command("member.mute", user=cat.user, muted=False)
    await expect(cat.page.get_by_text("you may no longer talk")).to_be_hidden()


@pytest.fixture
def own_coturn():
    """An operator's, with the shipped settings, except that its peers may be on loopback."""
    program, port = find_coturn(), free_port()
    command = [program.path, "-c", SETTINGS, f"--listening-ip={RELAY_HOST}", f"--listening-port={port}"]
    command += ["--relay-ip=127.0.0.1", "--allow-loopback-peers", "--allowed-peer-ip=127.0.0.1"]
    command += ["--use-auth-secret", "--static-auth-secret=shared"]
    with subprocess.Popen(command, env=program.environment, stdout=subprocess.DEVNULL) as process:
        yield f"turn:{RELAY_HOST}:{port}"
        process.kill()


async def test_a_relayed_call_goes_on_through_a_restart(database_url, redis, start_node, own_coturn, visit):
    with NodeProcess(database_url, redis.url, "--turn-url", own_coturn, "--turn-secret", "shared") as b:
        a = await start_node(turn_url=(own_coturn,), turn_secret="shared")
        await asyncio.to_thread(b.wait_until_ready)
        ann, bob, cat = people = await three(visit, [a, b, b])
        for each in people:
            await each.peek("policy = 'relay'")
        await asyncio.gather(*map(join, people))
        await all_hear(*people)
        assert [await routes(each) for each in people] == [{"relay"}] * 3
        seats, made = await ann.read("voice"), [await each.peek("connections.length") for each in people]

        await asyncio.to_thread(b.kill)
        await pass_time(database_url, -3600)  # However slowly it starts again, the seats last.
        await all_hear(*people)
        for each in people:
            each.sent.clear()
        await asyncio.to_thread(b.start)

        async def renewed(viewer):
            await viewer.peek("dispatchEvent(new Event('online'))")
            return any(it["type"] == "voice.stay" and it["id"] in viewer.acked for it in viewer.sent)

        for each in (bob, cat):
            await until(lambda each=each: renewed(each))
        await all_hear(*people)
        assert await ann.read("voice") == seats
        assert [await each.peek("connections.length") for each in people] == made

        await ann.command("member.kick", user=cat.user)
        await all_hear(ann, bob)
        await holds(cat, MICROPHONES_OFF)


async def test_the_page_explains_what_goes_wrong_and_a_seat_follows_its_person(api, cluster, visit):
    ann = await caller(visit, cluster.a, viewport={"width": 360, "height": 640})
    bob = await caller(visit, cluster.b, permissions=[])
    await ann.open_room(name="Ann")
    await bob.enter(ann, "Bob")
    await bob.button("Join voice").click()
    await bob.sees("The microphone is blocked")
    assert (await ann.read("voice"))["seats"] == []

    await ann.sees("What shall we watch?")
    film = await ann.page.locator(".player").bounding_box()
    await bob.page.context.grant_permissions(["microphone"])
    await bob.peek("policy = 'relay'")
    await asyncio.gather(ann.button("Join voice").dblclick(), join(bob))
    await holds(ann, "connections.length && microphones.length === 1 && microphones[0].enabled")
    await ann.peek("skipped += 16_000")
    await ann.sees("This server has no relay")
    assert await ann.page.locator(".player").bounding_box() == film
    assert await ann.peek("document.documentElement.scrollWidth") == 360

    # The next attempt finds a way.
    await bob.peek("policy = 'all'")
    for each in (ann, bob):
        await each.peek("skipped += 16_000")
    await all_hear(ann, bob)

    tab = await bob.page.context.new_page()
    await tab.goto(bob.page.url)
    await tab.get_by_role("button", name="Join voice").click()
    await bob.sees("You joined the call somewhere else")
    await hears(ann, bob)
    await tab.reload()
    await until(lambda: ann.read("voice"), lambda call: len(call["seats"]) == 1)
    await ann.peek("microphones[0].dispatchEvent(new Event('ended'))")
    await ann.sees("Your microphone stopped working")
    await until(lambda: ann.read("voice"), lambda call: not call["seats"])

    room = SimpleNamespace(id=ann.room, code=ann.invite)
    for _ in range(MAX_SEATS):
        await (await api.member(cluster.a, room)).command(room, "voice.join")
    await ann.button("Join voice").click()
    await ann.sees("The call is full")
    assert [await each.peek(MICROPHONES_OFF) for each in (ann, bob)] == [True, True]

    await ann.peek("navigator.mediaDevices.getUserMedia = () => Promise.reject({name: 'NotFoundError'})")
    await ann.button("Join voice").click()
    await ann.sees("No microphone was found")


async def test_a_page_without_https_says_so(cluster, visit):
    viewer = await visit(cluster.a.url.replace("127.0.0.1", LAN_HOST))
    await viewer.page.goto(viewer.base)
    room = await viewer.page.evaluate(
        """async () => {
            const post = (path, body) => fetch(`api/${path}`, {
                method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify(body)});
            await post("guests", {name: "Ann"});
            return (await (await post("rooms", {name: "Film club"})).json()).room.id;
        }"""
    )
    await viewer.page.goto(f"{viewer.base}/r/{room}")
    await viewer.button("Join voice").click()
    await viewer.sees("only on HTTPS pages")
