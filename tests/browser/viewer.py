"""One person at one browser window."""

import asyncio
import json
import time
from types import SimpleNamespace
from uuid import uuid4

from playwright.async_api import expect

from tests.media.films import BITS
from tests.support.chromium import find_chromium
from tests.support.waiting import PATIENCE, poll_interval

LAN_HOST = "matinee.test"  # Loopback by another name: to the browser, plain http on a LAN.
CHROMIUM_FLAGS = [
    "--autoplay-policy=document-user-activation-required",
    "--disable-gpu",
    f"--host-resolver-rules=MAP {LAN_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--use-fake-device-for-media-stream",
    "--allow-loopback-in-peer-connection",
]

_REPORT_VIOLATIONS = """addEventListener("securitypolicyviolation", (event) =>
    reportError(new Error(`CSP: ${event.violatedDirective} blocked ${event.blockedURI}`)))"""
_NOTE_PASSING = """window.passed = [];
new MutationObserver(() => {
    for (const it of document.querySelectorAll(".toast, .reaction, .wait-countdown")) {
        if (it.noted || !it.checkVisibility()) continue;
        it.noted = true;
        passed.push(it.ariaLabel ?? it.textContent);
    }
}).observe(document, {childList: true, subtree: true})"""
# They only decorate, and drawing them in software 60 times a second costs as much as half a playing film.
_STILL_DECORATIONS = """{
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(`.spinner { animation-play-state: paused !important }
        .button, .player-big-play { transition: none !important }`);
    document.adoptedStyleSheets.push(sheet);
}"""
_READ_VIDEO = """(({currentTime, paused, muted, seeking, readyState, playbackRate, currentSrc}) => ({
    position: currentTime, paused, muted, rate: playbackRate, source: currentSrc,
    ready: readyState > 2 && !seeking,
}))(document.querySelector("video") ?? {})"""
_DESCRIBE = """JSON.stringify({
    text: document.body?.innerText.slice(0, 1000),
    video: [...document.querySelectorAll("video")].map((it) => ({
        position: it.currentTime, paused: it.paused, seeking: it.seeking, readyState: it.readyState,
        error: it.error?.message,
        buffered: Array.from(it.buffered, (_, i) => [it.buffered.start(i), it.buffered.end(i)]),
    })),
    fetched: performance.getEntriesByType("resource").slice(-12).map((it) =>
        `${it.name.slice(-30)} ${it.responseStatus} ${Math.round(it.startTime)}+${Math.round(it.duration)}`),
    now: performance.now(),
})"""
_READ_FRAME_NUMBER = f"""(() => {{
    const video = document.querySelector("video");
    if (!video?.videoWidth || video.readyState < 2 || video.seeking) return null;
    const canvas = new OffscreenCanvas({8 * BITS}, 64).getContext("2d", {{willReadFrequently: true}});
    canvas.drawImage(video, 0, 0, {8 * BITS}, 64);
    const row = canvas.getImageData(0, 8, {8 * BITS}, 1).data;
    let number = 0;
    for (let bit = 0; bit < {BITS}; bit++)
        if (row[4 * (8 * bit + 4) + 1] > 128) number += 1 << bit;
    return number;
}})()"""
_RECORD_FRAMES = f"""(seconds) => new Promise((resolve) => {{
    const video = document.querySelector("video"), shown = [];
    const note = (_, {{expectedDisplayTime}}) => {{
        shown.push([performance.timeOrigin + expectedDisplayTime, {_READ_FRAME_NUMBER}]);
        request = video.requestVideoFrameCallback(note);
    }};
    let request = video.requestVideoFrameCallback(note);
    setTimeout(() => {{
        video.cancelVideoFrameCallback(request);
        resolve(shown.filter(([, number]) => number !== null));
    }}, 1000 * seconds);
}})"""
_READ_TONE = """(async () => {
    const context = new AudioContext(), analyser = new AnalyserNode(context, {smoothingTimeConstant: 0});
    const stream = document.querySelector("video").captureStream(), tracks = stream.getAudioTracks();
    for (const track of stream.getVideoTracks()) track.stop();
    if (tracks.length) context.createMediaStreamSource(new MediaStream(tracks)).connect(analyser);
    while (context.currentTime < 0.25) await new Promise((resolve) => setTimeout(resolve, 50));
    const levels = new Float32Array(analyser.frequencyBinCount);
    analyser.getFloatFrequencyData(levels);
    const peak = Math.max(...levels), hertz = levels.indexOf(peak) * context.sampleRate / analyser.fftSize;
    for (const track of tracks) track.stop();
    await context.close();
    return peak > -40 ? hertz : null;
})()"""


async def launch(playwright):
    """A Chromium of the caller's own."""
    return await playwright.chromium.launch(
        executable_path=await asyncio.to_thread(find_chromium), args=CHROMIUM_FLAGS
    )


async def until(read, holds=bool):
    """Returns the first value from the coroutine function `read` that `holds` accepts."""
    began = time.monotonic()
    while not holds(value := await read()):
        waited = time.monotonic() - began
        assert waited < PATIENCE, f"Gave up waiting; last saw {value!r}"
        await asyncio.sleep(poll_interval(waited, least=0.05))
    return value


def position_at(playback, unix_seconds):
    """Of a room that is playing."""
    return playback["position"] + (unix_seconds - playback["at"] / 1000) * playback["rate"]


class Viewer:
    """`page` is Playwright's. The other methods set a scene quickly, by HTTP with this window's cookie."""

    def __init__(self, page, devtools, base):
        self.page = page
        self.base = base
        self.user = self.room = self.invite = None
        self.sent = []  # Every frame that the page has sent on a socket.
        self.acked = set()  # The ids of those that the server accepted.
        self.faults = []
        self._devtools = devtools
        page.on("pageerror", lambda error: self.faults.append(error.stack or error.message))
        page.on("websocket", self._record)

    @classmethod
    async def open(cls, browser, base, **options):
        context = await browser.new_context(**{"viewport": {"width": 1100, "height": 640}, **options})
        context.set_default_timeout(PATIENCE * 1000)
        await context.add_init_script(f"{_REPORT_VIOLATIONS};{_NOTE_PASSING};{_STILL_DECORATIONS}")
        page = await context.new_page()
        return cls(page, await context.new_cdp_session(page), str(base).rstrip("/"))

    async def api(self, method, path, body=None):
        origin = "/".join(self.base.split("/")[:3])
        reply = await self.page.request.fetch(
            f"{self.base}/api/{path}", method=method, data=body, headers={"Origin": origin}
        )
        assert reply.ok, await reply.text()
        return None if reply.status == 204 else await reply.json()

    async def command(self, type_, **fields):
        frame = {"type": type_, "id": uuid4().hex, **fields}
        return (await self.api("POST", f"rooms/{self.room}/commands", frame)).get("result")

    async def read(self, resource):
        return (await self.api("GET", f"rooms/{self.room}/{resource}"))["data"]

    async def titles(self):
        return [item["title"] for item in (await self.read("playlist"))["items"]]

    async def create_room(self, *urls, name="Host", **fields):
        """Makes a room without showing it, and returns the ids of the items added for `urls`."""
        await self._sign_in(name)
        created = await self.api("POST", "rooms", {"name": "Film club", **fields})
        self.room, self.invite = created["room"]["id"], created["invite"]["code"]
        return [(await self.command("playlist.add", url=url))["media"] for url in urls]

    async def open_room(self, *urls, **fields):
        items = await self.create_room(*urls, **fields)
        await self.show()
        return items

    async def enter(self, host, name="Guest"):
        await self._sign_in(name)
        self.room = host.room
        await self.api("POST", f"rooms/{self.room}/join", {"invite": host.invite})
        await self.show()

    async def show(self):
        await self.page.goto(f"{self.base}/r/{self.room}", wait_until="domcontentloaded")

    async def look_away(self):
        """To an empty page of the same origin, so that its storage stays open, unlike at about:blank."""
        url = f"{self.base}/empty"
        await self.page.route(url, lambda route: route.fulfill(content_type="text/html", body=""), times=1)
        await self.page.goto(url)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    async def tab(self, name):
        await self.page.get_by_role("tab", name=name).click()

    async def say(self, text):
        await self.page.get_by_role("textbox", name="Message").fill(text)
        await self.page.keyboard.press("Enter")

    async def sees(self, text):
        await expect(self.page.get_by_text(text).filter(visible=True).first).to_be_visible()

    async def saw(self, text, times=1):
        """For a toast, a reaction or a countdown, which may be gone before a busy machine looks.

        Each call forgets what the page has shown so far.
        """
        await until(
            lambda: self.peek("window.passed ?? []"), lambda all_: sum(text in it for it in all_) >= times
        )
        await self.peek("passed = []")

    async def settle(self):
        """Waits for the effects of what the page has rendered, which run only after its next frame."""
        await self.peek("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")

    async def peek(self, expression):
        """Evaluates without counting as a click, as Playwright's own calls do, which would allow autoplay."""
        reply = await self._devtools.send(
            "Runtime.evaluate", {"expression": expression, "returnByValue": True, "awaitPromise": True}
        )
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    async def video(self):
        return SimpleNamespace(**await self.peek(_READ_VIDEO))

    async def until_video(self, holds=lambda _: True):
        """Waits until the video can play and `holds` accepts its position, paused, muted, rate and source."""
        return await until(self.video, lambda video: video.ready and holds(video))

    async def frame_number(self):
        """The number drawn into the picture of a film from `make_film`, or None while there is no picture."""
        return await self.peek(_READ_FRAME_NUMBER)

    async def frames_shown(self, seconds):
        """The next frames as they play: when each is shown, in Unix milliseconds, and its number."""
        return await self.peek(f"({_RECORD_FRAMES})({seconds})")

    async def hears(self, hertz):
        """Waits until the playing video's decoded sound is this tone. It counts as a click."""
        await until(lambda: self.page.evaluate(_READ_TONE), lambda heard: heard and abs(heard - hertz) < 30)

    async def limit_link(self, bits_per_second):
        """Of downloads."""
        limits = {"downloadThroughput": bits_per_second / 8, "uploadThroughput": -1}
        await self._devtools.send("Network.enable")
        await self._devtools.send(
            "Network.emulateNetworkConditions", {"offline": False, "latency": 0, **limits}
        )

    async def until_reported(self):
        """Waits until the server knows of this window's player, at the room's present cue."""
        cue = (await self.read("playback"))["cue"]

        async def accepted():
            reports = (f for f in self.sent if f["type"] == "player.report" and f["cue"] == cue)
            return any(report["id"] in self.acked for report in reports)

        await until(accepted)

    async def describe(self):
        """For the report of a failure."""
        async with asyncio.timeout(5):
            return await self.peek(_DESCRIBE)

    @property
    def playback_commands(self):
        moves = {"playback.play", "playback.pause", "playback.seek", "playback.rate", "playback.select"}
        return [frame["type"] for frame in self.sent if frame["type"] in moves]

    async def _sign_in(self, name):
        self.user = self.user or (await self.api("POST", "guests", {"name": name}))["user"]["id"]

    def _record(self, socket):
        def received(payload):
            if (frame := json.loads(payload))["type"] == "ack":
                self.acked.add(frame["id"])

        socket.on("framesent", lambda payload: self.sent.append(json.loads(payload)))
        socket.on("framereceived", received)
