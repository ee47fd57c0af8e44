"""The manual's links lead somewhere, and its examples run."""

import importlib
import re
from operator import attrgetter
from pathlib import Path

import pytest

from realtime.app import FEATURES
from realtime.engine.feature import Feature
from realtime.engine.messages import Message
from realtime.engine.resources import Signals, State
from tests.support.catalog import CATALOG

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def example(page, language):
    return re.search(f"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_sections_that_the_page_names_exist():
    source = "".join(path.read_text() for path in ROOT.glob("static/src/**/*.tsx"))
    named = {name.lower().replace(" ", "-") for name in re.findall("“(.+?)” in the manual", source)}
    assert named
    assert named <= {anchor for page in PAGES for anchor in anchors(page)}


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name}" not in readme] == []


def test_the_protocol_lists_every_message_signal_and_eventual_resource():
    page, resources = (ROOT / "docs/protocol.md").read_text(), CATALOG.resources.values()

    def names_after(words):
        return set(re.findall("`(.+?)`", re.search(rf"{words} (.+?`)\.\s", page, re.DOTALL)[1]))

    messages = {name for name, each in CATALOG.requests.items() if isinstance(each, Message)}
    assert names_after("The messages are") == messages
    assert names_after("The signals are") == {each.name for each in resources if isinstance(each, Signals)}
    rows = re.findall(r"^\| (`.+`) \| (\d+) s \|$", page, re.MULTILINE)
    bounds = {name: int(seconds) for names, seconds in rows for name in re.findall("`(.+?)`", names)}
    assert bounds == {
        each.name: each.max_age for each in resources if isinstance(each, State) and each.eventual
    }


async def test_the_example_of_a_new_command_works(api, start_node):
    names = {"__name__": __name__}
    exec(example("docs/architecture.md", "python"), names)
    host, room = await api.host(await start_node([*FEATURES, Feature(commands=[names["rewind"]])]))
    media = (await host.command(room, "playlist.add", url="https://example.org/a.mp4"))["media"]
    await host.command(room, "playback.seek", media=media, position=60)
    await host.command(room, "playback.rewind", media=media)
    assert (await host.data(room, "playback"))["position"] == 0


def test_the_walk_of_a_command_names_real_files_and_functions():
    steps = re.findall(
        r"^\| \d+ \| `(.+?)` \| (.+?) \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE
    )
    assert 0 < len(steps) <= 15
    for path, functions in steps:
        module = importlib.import_module(path.removesuffix(".py").replace("/", "."))
        for name in re.findall("`(.+?)`", functions):
            assert attrgetter(name)(module), name
