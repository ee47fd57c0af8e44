"""How far apart two browsers' pictures are: make sync

Each browser is its own Chromium on its own node, behind a proxy that holds everything for 55 to 95 ms in
each direction. One browser's clock is seven minutes wrong. Both log their video's position against the
machine's true clock, and the gap is the difference at the same instant, in milliseconds of media.

For each speed the room jumps to 0 at that speed. "settling" is how long the gap then took to come within
the target for a whole second. "real p95" is the 95th percentile in real time: the gap over the speed.
"""

import argparse
import asyncio
import random
import statistics
from bisect import bisect
from contextlib import AsyncExitStack
from urllib.parse import urlsplit

from playwright.async_api import async_playwright

from tests.browser.media_host import MediaHost
from tests.browser.viewer import Viewer, launch
from tests.support.nodes import NodeProcess
from tests.support.proxy import Proxy
from tests.support.servers import PostgresServer, RedisServer

TARGET_MS = 30
WARM_UP = 3  # Seconds after each jump that the percentiles leave out.
CLIP_SECONDS = 120

RECORD = """{
    const trueNow = Date.now;
    window.log = [];
    window.seeks = 0;
    addEventListener("seeking", () => seeks++, true);
    setInterval(() => log.push([trueNow(), document.querySelector("video")?.currentTime ?? 0]), 40);
}"""
WRONG_CLOCK = """{
    const trueNow = Date.now;
    Date = class extends Date {
        constructor(...parts) { super(...(parts.length ? parts : [Date.now()])) }
        static now() { return trueNow() + 7 * 60_000 }
    };
}"""


async def jitter(proxy):
    while True:
        proxy.delay(random.uniform(0.055, 0.095))
        await asyncio.sleep(0.01)


async def distant_viewer(stack, playwright, node_url):
    proxy = await stack.enter_async_context(Proxy(urlsplit(node_url).port))
    stack.callback(asyncio.create_task(jitter(proxy)).cancel)
    browser = await launch(playwright)
    stack.push_async_callback(browser.close)
    viewer = await Viewer.open(
        browser, f"http://127.0.0.1:{proxy.port}", viewport={"width": 480, "height": 480}
    )
    await viewer.page.add_init_script(RECORD)
    return viewer


def gaps(first, second):
    """(seconds since the start, gap in ms) at each of the first log's instants."""
    times = [at for at, _ in second]
    for at, position in first:
        if 0 < (index := bisect(times, at)) < len(second):
            (t0, p0), (t1, p1) = second[index - 1], second[index]
            other = p0 + (p1 - p0) * (at - t0) / (t1 - t0)
            yield (at - first[0][0]) / 1000, abs(position - other) * 1000


def settling(samples):
    calm_since = 0
    for at, gap in samples:
        if gap > TARGET_MS:
            calm_since = at
        elif at - calm_since >= 1:
            return calm_since
    return float("inf")


async def measure(viewers, item, rate, seconds):
    await viewers[0].command("playback.rate", media=item, rate=rate)
    for viewer in viewers:
        await viewer.peek("log = []; seeks = 0")
    await viewers[0].command("playback.seek", media=item, position=0)
    await asyncio.sleep(WARM_UP + min(seconds, CLIP_SECONDS / rate - WARM_UP - 2))
    logs = [await viewer.peek("log") for viewer in viewers]
    seeks = sum([await viewer.peek("seeks") for viewer in viewers])
    for log in logs:
        played, elapsed = log[-1][1], (log[-1][0] - log[0][0]) / 1000
        assert abs(played / rate - elapsed) < 2, "Two videos that stand still agree too; these did not play"

    samples = list(gaps(*logs))
    steady = [gap for at, gap in samples if at >= WARM_UP]
    within = sum(gap <= TARGET_MS for gap in steady) / len(steady)
    median, p95 = statistics.median(steady), statistics.quantiles(steady, n=20)[-1]
    print(
        f"{rate:>5g} {len(steady):>8} {median:>7.1f} {p95:>7.1f} {max(steady):>7.1f} {within:>8.1%} "
        f"{p95 / rate:>9.1f} {settling(samples):>8.1f}s {seeks:>6}"
    )


async def run(node_urls, options):
    async with async_playwright() as playwright, MediaHost() as media, AsyncExitStack() as stack:
        host, guest = viewers = [await distant_viewer(stack, playwright, url) for url in node_urls]
        await guest.page.add_init_script(WRONG_CLOCK)
        [item] = await host.open_room(media.url("clip.mp4"))
        await guest.enter(host)
        for viewer in viewers:
            await viewer.page.get_by_role("heading", name="Film club").click()  # Allows sound.
            await viewer.until_video()
            if options.muted:
                await viewer.button("Mute").click()
        await host.command("playback.play", media=item)
        print(f"speed  samples  median     p95     max  ≤ {TARGET_MS} ms  real p95  settling  seeks")
        for rate in options.rates:
            await measure(viewers, item, rate, options.seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rates", type=float, nargs="+", default=[1, 0.25, 0.5, 1.5, 2, 3, 4])
    parser.add_argument("--seconds", type=float, default=25, help="of sampling at each speed")
    parser.add_argument("--muted", action="store_true", help="watch with the sound off")
    options = parser.parse_args()
    with (
        PostgresServer() as postgres,
        RedisServer() as redis,
        NodeProcess(postgres.url(), redis.url) as a,
        NodeProcess(postgres.url(), redis.url) as b,
    ):
        for node in (a, b):
            node.wait_until_caching()
        asyncio.run(run([a.url, b.url], options))


if __name__ == "__main__":
    main()
