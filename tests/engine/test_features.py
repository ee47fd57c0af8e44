"""Features are explicit values: complete, optional, and each the only writer of its tables."""

import ast
import importlib
import pkgutil
import re
from dataclasses import fields
from pathlib import Path

import pytest

from consistency import Domain, Rate, Stock
from realtime import features
from realtime.app import FEATURES
from realtime.engine import limits
from realtime.engine.commands import Command
from realtime.engine.endpoints import Endpoint, endpoint
from realtime.engine.feature import Catalog, Feature
from realtime.engine.messages import Message
from realtime.engine.resources import Resource
from realtime.engine.timers import Timer
from realtime.features import accounts, chat, rooms
from tests.support.api import refused
from tests.support.catalog import CATALOG

ROOT = Path(features.__file__).parent
TABLES = {
    "accounts": "users logins",
    "sso": "sso_identities sso_sessions sso_logouts sso_used_attempts sso_key",
    "rooms": """rooms room_access members invites earlier_invites room_names invite_readers
        former_names presence presence_leases presence_versions""",
    "chat": "chat_events chat_grown chat_filters chat_last_sent names_to_erase",
    "watching": "playlists media playback playback_alarms players skip_votes ended_waits places removals",
    "films": "",
    "subtitles": "subtitles",
    "library": "library_roots library_mounts library_folders library_entries",
    "uploads": "uploads upload_folder upload_deletions",
    "polls": "polls poll_votes",
    "schedule": "scheduled_starts",
    "attendance": "attendance_rooms attendance_visits",
    "voice": "calls",
    "admin": "operator_actions setup_links",
}


def modules_of(name):
    package = importlib.import_module(f"{features.__name__}.{name}")
    found = pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
    return [importlib.import_module(module.name) for module in found]


def test_every_feature_is_in_the_app():
    names = {module.name for module in pkgutil.iter_modules(features.__path__)}
    assert names == TABLES.keys()
    assert all(getattr(features, name).FEATURE in FEATURES for name in names)


@pytest.mark.parametrize("name", TABLES)
def test_a_feature_lists_all_that_its_modules_declare(name):
    listed = [limits.COMMANDS, limits.UPLOADS]
    listed += [each for f in FEATURES for field in fields(Feature) for each in getattr(f, field.name)]
    for module in modules_of(name):
        for key, value in vars(module).items():
            if isinstance(value, Command | Message | Resource | Endpoint | Domain | Stock | Rate | Timer):
                assert value in listed, f"{module.__name__}.{key}"


@pytest.mark.parametrize("name", TABLES)
def test_a_feature_writes_only_its_own_tables(name):
    tables = {
        key: value.table for m in modules_of(name) for key, value in vars(m).items() if type(value) is Domain
    }
    source = "".join(path.read_text() for path in (ROOT / name).glob("*.py"))
    written = set(re.findall(r"(?:INSERT INTO|DELETE FROM|UPDATE) ([a-z_]+)", source))
    written |= {tables[domain] for domain in re.findall(r"\.store\(\s*([A-Z_]+)\(", source)}
    assert bool(written) == bool(TABLES[name])
    assert written <= set(TABLES[name].split())


def test_no_endpoint_writes_past_the_engine():
    functions = [node for path in ROOT.rglob("*.py") for node in ast.walk(ast.parse(path.read_text()))]
    takes_a_call = [
        ast.unparse(node)
        for node in functions
        if isinstance(node, ast.AsyncFunctionDef) and "call: Call" in ast.unparse(node.args)
    ]
    assert len(takes_a_call) >= len(CATALOG.endpoints) - 2
    assert [source for source in takes_a_call if re.search(r"coordinator\.(write|transaction)", source)] == []


def test_an_endpoint_must_say_who_may_call_it():
    with pytest.raises(TypeError, match="needs"):
        endpoint("GET", "/api/open")
    with pytest.raises(TypeError, match="state a permission"):
        endpoint("GET", "/api/open", needs=None)


def test_a_name_is_declared_once():
    with pytest.raises(ValueError, match="'chat messages' is declared twice"):
        Catalog([chat.FEATURE, Feature(limits=[Rate("chat messages", 1, 1)])])


def test_the_manual_has_every_shared_limit():
    manual = (ROOT.parents[1] / "docs/accounts.md").read_text()
    assert [
        rate.name
        for rate in CATALOG.limits.values()
        if f"| {rate.burst:,} | {rate.every:g} s |" not in manual
    ] == []


async def test_a_node_runs_without_the_features_to_the_right(api, start_node):
    node = await start_node([accounts.FEATURE, rooms.FEATURE, chat.FEATURE])
    host, room = await api.host(node)
    socket = await (await api.member(node, room)).connect(room, "chat")
    await host.command(room, "chat.send", text="Only talk")
    await socket.hear("Only talk")
    with refused("invalid", "no command"):
        await host.command(room, "playlist.add", url="https://example.org/a.mp4")
    with refused("not_found"):
        await host.read(room, "playback")
    with refused("not_found"):
        await host.request("GET", "/api/admin/users")
