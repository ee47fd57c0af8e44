"""The page can translate only the server's words that it is told of."""

import ast
import tomllib
from pathlib import Path

import realtime
from realtime import markers

SERVER = Path(realtime.__file__).parent


def test_each_rate_is_listed():
    names = set()
    for path in SERVER.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            match node:
                case ast.Call(ast.Name("Rate"), [ast.Constant(name), *_]):
                    names.add(name)
    assert names == set(tomllib.loads((SERVER / "error_words.toml").read_text("utf-8"))["limit"])


def test_the_page_words_each_marker():
    page = (Path(__file__).parents[2] / "static/src/language/markers.ts").read_text()
    known = [value for name, value in vars(markers).items() if name.isupper() and name[0] != "_"]
    assert known
    assert [each for each in known if f'"{each}", t("{markers.readable(each)}")' not in page] == []
