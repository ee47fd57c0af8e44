"""All that release 0.1.0 documented is still there: the API, the command line and the library's names."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.release import release_folder

TODAY = Path(__file__).parents[2]
# The documents use these words only for other things.
INTERNAL = ("Coordinator node", "Transaction __init__", "Strong __init__")
# Prints each command, option, variable, public name, method and parameter.
NAMES = """
import inspect, consistency
from realtime.cli import main

def commands(path, command):
    print(path)
    for option in command.params:
        print(*(f"{path} {name}" for name in [*option.opts, option.envvar] if name), sep="\\n")
    for name, each in getattr(command, "commands", {}).items():
        commands(f"{path} {name}", each)

def members(path, thing):
    print(path)
    if inspect.isfunction(thing):
        print(*(f"{path} {name}" for name in inspect.signature(thing).parameters), sep="\\n")
    elif inspect.isclass(thing):
        for name in {*dir(thing), *getattr(thing, "__annotations__", ())}:
            if name == "__init__" or not name.startswith("_"):
                member = getattr(thing, name, None)
                members(f"{path} {name}", None if inspect.isclass(member) else member)

commands("matinee", main)
for name in dir(consistency):
    if not name.startswith("_") and not inspect.ismodule(getattr(consistency, name)):
        members(name, getattr(consistency, name))
"""


def names_in(folder):
    return set(subprocess.check_output([sys.executable, "-c", NAMES], cwd=folder, text=True).splitlines())


def test_every_documented_command_option_and_name_is_still_there():
    code = re.findall(r"(?s)```.*?```|`.*?`", (release_folder() / "docs/consistency.md").read_text())
    code += [path.read_text() for path in (release_folder() / "examples/coupons").glob("*.py")]
    words = {"__init__", *re.findall(r"\w+", " ".join(code))}
    gone = {name for name in names_in(release_folder()) - names_in(TODAY) if not name.startswith(INTERNAL)}
    assert [name for name in sorted(gone) if name.startswith("matinee") or {*name.split()} <= words] == []


def outline(document, part, path=()):
    """A path for each field, value, parameter and status, whatever the schemas are called."""
    if isinstance(part, list):
        for each in part:
            yield from outline(document, each, path)
    if not isinstance(part, dict):
        return
    if "$ref" in part:
        target = document
        for step in part["$ref"].split("/")[1:]:
            target = target[step]
        yield from outline(document, target, path)
    if "in" in part and "name" in part:
        path = (*path, part["in"], part["name"])
    yield path
    yield from (
        (*path, f"={value}") for value in part.get("enum", [part["const"]] if "const" in part else [])
    )
    for name, each in part.get("properties", {}).items():
        yield from outline(document, each, (*path, name))
    for key, each in part.items():
        if key in ("anyOf", "oneOf", "allOf"):
            yield from outline(document, each, path)
        elif key not in ("$ref", "properties", "components", "$defs", "discriminator", "default"):
            yield from outline(document, each, (*path, key))


@pytest.mark.parametrize("name", ["openapi.json", "frames.schema.json"])
def test_every_documented_path_and_field_is_still_there(name):
    documents = [json.loads((folder / "docs" / name).read_text()) for folder in (release_folder(), TODAY)]
    old, new = [set(outline(each, each)) for each in documents]
    assert len(old) > 100
    assert sorted(old - new) == []
