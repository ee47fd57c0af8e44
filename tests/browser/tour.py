"""Drives the page in any language, by its messages' keys, and checks each screen at which it stops."""

import json
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

from playwright.async_api import expect

STATIC = Path(__file__).parents[2] / "static"
AXE_TAGS = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"]
PLACEHOLDER = re.compile(r"(?<!\\)\{(\w+)\}")
OPEN_LAYERS = "dialog, .popover:popover-open"

# Half way through a fade, any text has too little contrast. A toast may begin one while axe-core runs.
_NO_FADES = """{
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(`*, ::before, ::after, ::backdrop {
        animation-duration: 0s !important; transition: none !important;
    }`);
    document.adoptedStyleSheets.push(sheet);
}"""
_INSPECT = """async (width, tags) => {
    for (const it of document.getAnimations())
        if (it.effect.getComputedTiming().endTime < Infinity) it.finish();
    const all = [...document.body.querySelectorAll("*")].filter((it) => it.checkVisibility());
    const name = (it) => `${it.cloneNode().outerHTML.slice(0, 120)} ${it.textContent.slice(0, 40)}`;

    const isClipped = (it) => it !== document.body && !it.matches("dialog, [popover]")
        && (getComputedStyle(it.parentElement).overflowX !== "visible" || isClipped(it.parentElement));
    const tooWide = all.filter((it) => {
        const {left, right} = it.getBoundingClientRect();
        if (left < -1 || right > width + 1) return !isClipped(it);
        const scrolls = /auto|scroll/.test(getComputedStyle(it).overflowX) && !it.matches("textarea");
        return (scrolls || it.matches(".button")) && it.scrollWidth > it.clientWidth + 1;
    });
    if (document.documentElement.scrollWidth > width) tooWide.push(document.documentElement);

    const mayBeEnglish = "code, .emoji-grid, .language-picker, .message-text, .message-actions, .quote bdi";
    const texts = all.filter((it) => !it.closest(mayBeEnglish)).flatMap((it) => [
        it.ariaLabel, it.title, it.placeholder,
        ...[...it.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE).map((node) => node.data),
        ...[...it.options ?? []].map((option) => option.text),
    ]);
    const titles = all.filter((it) => it.matches("h1, h2, .popover, .sections [aria-current=true]"))
        .map((it) => it.ariaLabel ?? it.textContent);
    titles.push(document.querySelector(".tab[aria-selected=true] span")?.textContent);
    titles.push(document.title.replace(" · Matinee", ""));

    const {violations} = await axe.run({runOnly: tags, resultTypes: ["violations"], selectors: false});
    return {
        violations: violations.flatMap(({id, nodes}) =>
            nodes.map((it) => `${id}: ${it.html.slice(0, 160)} ${it.failureSummary}`)),
        tooWide: tooWide.map(name),
        texts: [document.title, ...texts].filter(Boolean),
        titles: titles.filter(Boolean),
    };
}"""


@cache
def source():
    """Its `screens` and its messages' `patterns`."""
    command = [Path(sys.executable).with_name("node"), STATIC / "messages/screens.ts"]
    return json.loads(subprocess.check_output(command))


@cache
def axe():
    return (STATIC / "node_modules/axe-core/axe.min.js").read_text()


def latin_words(texts):
    return set(re.findall(r"\b[a-z]{3,}\b", PLACEHOLDER.sub(" ", " ".join(texts)).lower()))


class Tour:
    """One language at one width. `problems` has what is wrong, each with the first stop that showed it."""

    def __init__(self, visit, language, width, screenshots=None):
        self.language, self.width, self.screenshots = language, width, screenshots
        self.name = f"{language}-{width}".lower()
        self.problems, self.titles, self.stops = {}, set(), 0
        self._visit = visit
        self._patterns = source()["patterns"][language]
        english = latin_words(source()["patterns"]["en"].values())
        self._english_only = english - latin_words(self._patterns.values())

    async def window(self, node):
        phone = self.width < 600
        viewport = {"width": self.width, "height": 720 if phone else 800}
        options = {"viewport": viewport, "has_touch": phone, "is_mobile": phone}
        return Window(self, await self._visit(node, locale=self.language, **options))

    def words(self, key, **values):
        """Matches the whole message. A value need only be part of what is in its place."""

        def fill(found):
            return f".*{re.escape(values[found[1]])}.*" if found[1] in values else ".*"

        return re.compile(f"^{PLACEHOLDER.sub(fill, self._patterns[key])}$")

    def missed(self):
        """The source's screens that no stop showed."""
        return [
            screen
            for screen in source()["screens"]
            if not any(self.words(key).match(title) for key in screen["keys"] for title in self.titles)
        ]

    async def inspect(self, viewer, name):
        # Through the debugger, to which the page's content security policy does not apply.
        if not await viewer.peek("'axe' in window"):
            await viewer.peek(f"{axe()};{_NO_FADES};null")
        found = await viewer.peek(f"({_INSPECT})({self.width}, {json.dumps(AXE_TAGS)})")
        self.stops += 1
        self.titles.update(found["titles"])
        english = [text for text in found["texts"] if latin_words([text]) & self._english_only]
        kinds = {"axe": found["violations"], "too wide": found["tooWide"], "English": english}
        for kind, problems in kinds.items():
            for problem in problems:
                self.problems.setdefault(f"{kind}: {problem}", name)
        if self.screenshots:
            file = re.sub(r"\W+", "-", f"{self.stops:03} {name}") + ".png"
            await viewer.page.screenshot(path=Path(self.screenshots, self.name, file))


class Window:
    """Every text that its methods take is a message's key."""

    def __init__(self, tour, viewer):
        self.tour, self.viewer, self.page = tour, viewer, viewer.page
        self.top = self.page.locator("body, dialog[open]").last

    def find(self, role, key, **values):
        return self.top.get_by_role(role, name=self.tour.words(key, **values)).first

    async def go(self, path):
        """Loads the page anew, even if only the fragment differs."""
        await self.page.goto("about:blank")
        await self.page.goto(self.viewer.base + path)

    async def press(self, key, **values):
        await self.find("button", key, **values).click()

    async def fill(self, key, text):
        await self.top.get_by_label(self.tour.words(key)).first.fill(text)

    async def stop(self, key, ready=None):
        """Checks the screen once it shows `ready`, a selector, or else that message."""
        text = self.tour.words(key) if ready is None else None
        awaited = self.top.get_by_text(text) if text else self.top.locator(ready)
        await expect(awaited.filter(visible=True).first).to_be_visible()
        await self.tour.inspect(self.viewer, key)

    async def open(self, key, ready="h2", **values):
        """Presses a button, and stops at the dialog or menu that it opens."""
        before = await self.page.locator(OPEN_LAYERS).count()
        await self.press(key, **values)
        await expect(self.page.locator(OPEN_LAYERS)).to_have_count(before + 1)
        await self.stop(key, ready)

    async def close(self):
        before = await self.page.locator(OPEN_LAYERS).count()
        await self.page.keyboard.press("Escape")
        await expect(self.page.locator(OPEN_LAYERS)).to_have_count(before - 1)

    async def glance(self, key, ready="h2", **values):
        await self.open(key, ready, **values)
        await self.close()

    async def turn_to(self, key, ready):
        """For a button that changes what is open."""
        await self.press(key)
        await self.stop(key, ready)

    async def tab(self, name, ready):
        await self.page.locator(f"#tab-{name}").click()
        await self.stop(name, ready)
