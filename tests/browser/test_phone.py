"""A place on the phone: the app, the lock screen, picture in picture, and a screen that stays on."""

import asyncio
import time

import pytest
from playwright.async_api import expect

from tests.browser.test_controls import PHONE
from tests.browser.test_styled_subtitles import RED, drawn
from tests.browser.test_youtube import VIDEO, open_youtube, until_stand_in
from tests.browser.viewer import position_at, until
from tests.library.helpers import add_film_as_viewer
from tests.media.films import make_film
from tests.subtitles.films import script

ANDROID = PHONE | {"user_agent": "Mozilla/5.0 (Linux; Android 10; K) Chrome/140.0.0.0 Mobile Safari/537.36"}
# No test can press a lock screen, so it calls what the page has given the browser.
SPY = """
window.actions = {}; window.locks = []; window.sounds = new Set();
const spy = (on, name, note) => {
    const real = on[name];
    on[name] = function (...given) {
        const result = real.apply(this, given);
        note(given, result, this);
        return result;
    };
};
spy(MediaSession.prototype, "setActionHandler", ([name, handler]) => { actions[name] = handler; });
spy(WakeLock.prototype, "request", (_, asked) => asked.then((lock) => locks.push(lock), () => {}));
spy(HTMLAudioElement.prototype, "play", (_, __, audio) => sounds.add(audio));
"""
OFFERED = "Object.keys(actions).filter((name) => actions[name]).sort().join(' ')"
SHOWN = "(({metadata: it, playbackState}) => [it?.title, it?.artist, playbackState])(navigator.mediaSession)"
AWAKE = "locks.some((lock) => !lock.released)"
# A browser that is driven by a test never hides a page.
HIDE = """Object.defineProperty(document, "hidden", {{value: {}, configurable: true}});
document.dispatchEvent(new Event("visibilitychange"))"""


async def becomes(viewer, expression, value):
    await until(lambda: viewer.peek(expression), lambda seen: seen == value)


async def watched(visit, node, **options):
    viewer = await visit(node, **options)
    await viewer.page.add_init_script(SPY)
    return viewer


async def test_the_lock_screen_has_the_pages_rights_and_an_interruption_pauses_nobody(cluster, visit, media):
    host, guest = await watched(visit, cluster.a, **ANDROID), await watched(visit, cluster.a)
    await host.create_room(settings={"newcomer_role": "viewer"})
    first, second = [
        (await host.command("playlist.add", url=media.url(f"clip.mp4?{title}"), title=title))["media"]
        for title in ("Dawn", "Dusk")
    ]
    await host.command("playback.rate", media=first, rate=0.25)
    await host.show()
    await guest.page.goto(f"{guest.base}/r/{host.room}#invite={host.invite}")
    await expect(guest.page.locator(".club-note")).to_contain_text(["Host", "Dawn"])
    await guest.page.get_by_label("Your name").fill("Guest")
    await guest.button("Join").click()
    await becomes(guest, SHOWN, ["Dawn", "Film club", "paused"])
    await becomes(guest, OFFERED, "pause play seekbackward seekforward seekto stop")
    await becomes(host, OFFERED, "nexttrack pause play previoustrack seekbackward seekforward seekto stop")
    await expect(host.page.get_by_role("tab", name="People")).to_contain_text("2")
    await host.page.get_by_role("heading", name="Dawn").click()
    await host.peek("actions.play()")

    # The system's pause, as from unplugged headphones, and then its pause of the element, as in a call.
    for viewer in (host, guest):
        for interruption in ("actions.pause()", "document.querySelector('video').pause()"):
            await viewer.until_video(lambda video: not video.paused and not video.muted)
            await viewer.peek(interruption)
            await viewer.until_video(lambda video: not video.paused and video.muted)
            await expect(viewer.button("Turn sound on")).to_be_visible()
            await until(lambda v=viewer: v.peek(SHOWN), lambda shown: shown[1] != "Film club")
            await viewer.peek("actions.play()")
    assert (host.playback_commands, guest.playback_commands) == (["playback.play"], [])

    # Once the sound is back, the next pause is a first one again.
    await host.peek("actions.pause()")
    await host.button("Turn sound on").click()
    await host.peek("new Promise((done) => setTimeout(() => done(actions.pause()), 450))")
    await expect(host.button("Turn sound on")).to_be_visible()
    await host.peek("actions.play()")
    assert host.playback_commands == ["playback.play"]

    await host.peek("actions.pause(); setTimeout(() => actions.pause(), 450)")
    await becomes(guest, SHOWN, ["Dawn", "Film club", "paused"])
    await guest.peek("actions.play(); actions.seekto({seekTime: 5}); actions.seekforward({})")
    await host.peek("actions.seekto({seekTime: 20})")
    await guest.until_video(lambda video: video.paused and round(video.position) == 20)
    await host.peek("actions.seekto({seekTime: 9999})")
    await host.until_video(lambda video: video.position > 21)
    await host.peek("actions.play()")  # As from a headset that connects when the film is over.
    await host.peek("actions.nexttrack()")
    await until(lambda: guest.peek(SHOWN), lambda shown: shown[0] == "Dusk")
    assert (await host.read("playback"))["media"] == second
    assert guest.playback_commands == []
    assert host.playback_commands.count("playback.play") == 1

    await host.command("member.kick", user=(await guest.api("GET", "sessions/current"))["user"]["id"])
    await becomes(guest, f"[{OFFERED}, navigator.mediaSession.metadata]", ["", None])


async def test_over_youtube_the_page_holds_the_lock_screen_by_playing_silence(cluster, visit):
    host = await watched(visit, cluster.a)
    await open_youtube(host, VIDEO)
    await host.page.locator(".controls").get_by_role("button", name="Play", exact=True).click()
    await becomes(host, "[...sounds].map((it) => [it.duration, it.paused])", [[10, False]])
    await until_stand_in(host, "standIn.state === 1")
    await expect(host.button("Picture in picture")).to_have_count(0)
    await host.peek("sounds.forEach((it) => it.pause())")  # As the system does for a call.
    await host.button("Turn sound on").click()
    await becomes(host, "[...sounds].map((it) => it.paused)", [False])
    await host.peek("actions.pause()")
    await becomes(host, "[...sounds].map((it) => it.paused)", [True])

    async def commands():  # The sound stops before the command is sent.
        return host.playback_commands

    assert await until(commands, lambda sent: len(sent) > 1) == ["playback.play", "playback.pause"]


@pytest.mark.full_chromium
async def test_it_floats_from_item_to_item_and_keeps_the_screen_on(cluster, visit, media):
    host = await watched(visit, cluster.a)
    await host.create_room(media.url("clip.mp4"))
    film = await add_film_as_viewer(host, cluster, make_film(seconds=36))
    sound = (await host.command("playlist.add", url=media.url("sound.ogg")))["media"]
    await host.show()
    await host.until_video()
    assert not await host.peek(AWAKE)
    await host.button("Picture in picture").click()
    await expect(host.button("Picture in picture")).to_have_attribute("aria-pressed", "true")

    source = (await host.video()).source
    await host.command("playback.select", media=film)
    await host.until_video(lambda video: video.source != source)
    await host.command("playback.play", media=film)
    await becomes(host, AWAKE, True)
    await host.peek(HIDE.format("true"))
    await becomes(host, AWAKE, False)
    await host.command("playback.seek", media=film, position=5)
    await host.until_video(lambda video: not video.paused and video.position > 5)

    async def is_in_step():  # The room may stop to wait for a slow player, so it is read each time.
        playback, video = await host.read("playback"), await host.video()
        playing = playback["playing"] and video.ready
        return playing and abs(video.position - position_at(playback, time.time())) < 0.5

    await until(is_in_step)
    assert await host.peek("Boolean(document.pictureInPictureElement)")
    await host.peek(HIDE.format("false"))
    await becomes(host, AWAKE, True)

    await host.command("playback.select", media=sound)
    await becomes(host, "Boolean(document.pictureInPictureElement)", False)
    await host.command("playback.pause", media=sound)
    await becomes(host, AWAKE, False)
    await host.command("schedule.set", media=film, at=round(time.time() + 600) * 1000)
    await becomes(host, AWAKE, True)
    await host.command("schedule.set", media=film, at=round(time.time() + 86400) * 1000)
    await becomes(host, AWAKE, False)


@pytest.mark.full_chromium
async def test_chromium_calls_it_installable_under_a_path_prefix(start_node, browser):
    node = await start_node(public_url="https://example.org/watch")
    page = await browser.contexts[0].new_page()  # A private window can install nothing.
    try:
        await page.goto(f"{node.url}/watch/r/unknown")
        devtools = await page.context.new_cdp_session(page)
        assert await devtools.send("Page.getInstallabilityErrors") == {"installabilityErrors": []}
        manifest = (await devtools.send("Page.getAppManifest"))["manifest"]
        assert manifest["scope"] == manifest["startUrl"] == f"{node.url}/watch/"
        apples = await page.locator("link[rel=apple-touch-icon]").evaluate("(link) => link.href")
        width = "(src) => { const it = new Image(); it.src = src; return it.decode().then(() => it.width); }"
        icons = [*(icon["url"] for icon in manifest["icons"]), apples]
        assert await asyncio.gather(*(page.evaluate(width, url) for url in icons)) == [192, 512, 512, 180]
    finally:
        await page.close()


async def test_subtitles_are_resized_styled_or_plain_and_stay_so(cluster, visit):
    host = await visit(cluster.a)
    await host.create_room()
    item = await add_film_as_viewer(host, cluster, make_film())
    await host.api("POST", f"rooms/{host.room}/media/{item}/subtitles", script((0, 9, r"{\fs40}H")).encode())
    await host.show()
    height = (await until(lambda: drawn(host, RED))).box[3]
    await host.button("Subtitles").click()
    await host.button("Make subtitles larger").click(click_count=2)
    await until(lambda: drawn(host, RED), lambda seen: seen and abs(seen.box[3] - 1.5 * height) < 2)
    await host.page.get_by_label("Author’s styling").uncheck()

    await host.page.reload()
    cue = host.page.locator(".cue")
    large = await cue.evaluate("(it) => parseFloat(getComputedStyle(it).fontSize)")
    await host.button("Subtitles").click()
    await host.button("Make subtitles smaller").click(click_count=2)
    await expect(host.page.locator(".subtitle-size")).to_have_text("100%")
    usual = await cue.evaluate("(it) => parseFloat(getComputedStyle(it).fontSize)")
    assert large == pytest.approx(1.5 * usual, abs=0.1)
