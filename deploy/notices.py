"""Writes the licence notices of the image's Python packages, and of the native code inside them.

It fails if any has none. It uses only the standard library, since the image's build runs it.
"""

import argparse
import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from importlib.metadata import Distribution, PackagePath, distributions
from pathlib import Path
from typing import Any

KNOWN = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_OWN = "matinee"
_CLIENT_NOTICES = "realtime/transports/http/client/third-party-notices.txt"
_NOTICE_FILE = re.compile(r"licen[cs]e|copying|notice|authors(?!\.py)", re.IGNORECASE)
_SHARED_OBJECT = re.compile(r"\.so(\.|$)")
_RULE = "=" * 78


class MissingNotice(Exception):
    pass


class Notices:
    def __init__(self, standard_texts: Mapping[str, str]) -> None:
        self._standard_texts = standard_texts
        self._sections: dict[str, str] = {}
        self._licences: set[str] = set()

    def add_package(self, package: Distribution) -> None:
        metadata, files = package.metadata.json, package.files or []
        name = re.sub(r"[-_.]+", "-", package.name).lower()
        texts = [
            file.read_text("utf-8").strip()
            for file in files
            if _NOTICE_FILE.match(file.name) and file.suffix not in (".py", ".pyc")
        ]
        declared = str(metadata.get("license_expression", ""))
        if not texts or "Apache" in declared:  # Many ship only the short header of Apache's text.
            self._require(name, declared)
        facts = _facts(Licence=declared, Author=metadata.get("author") or metadata.get("author_email"))
        self._sections[f"{name} {package.version}"] = "\n\n".join([facts, *texts])
        self._add_native_code(name, [file for file in files if _SHARED_OBJECT.search(file.name)])
        for component in _components(files):
            self._add_component(name, component)

    def text(self) -> str:
        sections = sorted(self._sections.items(), key=lambda section: section[0].lower())
        sections += [(f"Licence text: {name}", self._standard_texts[name]) for name in sorted(self._licences)]
        return "\n".join(f"{_RULE}\n{title}\n{_RULE}\n{text.strip()}\n" for title, text in sections)

    def _add_native_code(self, package: str, binaries: list[PackagePath]) -> None:
        """A wheel keeps shared libraries in NAME.libs/. What it links statically cannot be seen from here."""
        if binaries and package not in KNOWN["linked"]:
            raise MissingNotice(f"{package} has compiled code: list what it links in notices.toml")
        for library in KNOWN["linked"].get(package, []):
            self._add_library(library, package)
        for file in binaries:
            if file.parent.name.endswith(".libs"):
                stem = re.sub(r"(-[0-9a-f]{8})*\.so.*", "", file.name)
                library = next((n for n, of in KNOWN["library"].items() if stem in of.get("files", ())), None)
                if library is None:
                    raise MissingNotice(f"{file} has no licence notice: describe it in notices.toml")
                self._add_library(library, package)

    def _add_library(self, name: str, package: str) -> None:
        library = KNOWN["library"][name]
        self._require(name, library["licence"])
        facts = _facts(Licence=library["licence"], Source=library["source"])
        self._sections[f"{name}, in {package}"] = f"{facts}\n\n{library['notice']}"

    def _add_component(self, package: str, component: dict[str, Any]) -> None:
        # A Python package is listed if it is installed, and a system's library if its file is there.
        if component.get("purl", "").startswith(("pkg:pypi/", "pkg:rpm/", "pkg:deb/", "pkg:apk/")):
            return
        name, described = component["name"], map(str.lower, KNOWN["linked"].get(package, []))
        if "licenses" not in component and name.lower() in described:
            return
        licence = " AND ".join(
            entry.get("expression") or entry["license"].get("id", "")
            for entry in component.get("licenses", [])
        )
        self._require(f"{name}, in {package},", licence)
        links = [link["url"] for link in component.get("externalReferences", []) if link["type"] == "vcs"]
        self._sections[f"{name} {component.get('version', '')}, in {package}"] = _facts(
            Licence=licence, Author=component.get("author"), Source=", ".join(links)
        )

    def _require(self, subject: str, expression: str) -> None:
        """Add the text of each licence in an SPDX expression. An exception only permits more, so has none."""
        names = set(re.findall(r"[\w.+-]+", re.sub(r"\b(AND|OR|WITH \S+)(?!\S)", "", expression)))
        if not names or not names <= self._standard_texts.keys():
            raise MissingNotice(f"{subject} has no licence notice, and declares {expression or 'no licence'}")
        self._licences |= names


def _facts(**facts: object) -> str:
    return "\n".join(f"{label}: {value}" for label, value in facts.items() if value)


def _components(files: list[PackagePath]) -> Iterator[dict[str, Any]]:
    """What a wheel's own CycloneDX documents list, such as Rust crates."""
    for file in files:
        if file.parent.name == "sboms" and file.suffix == ".json":
            yield from json.loads(file.read_text("utf-8")).get("components", [])


def collect(site_packages: Path, standard_texts: Mapping[str, str]) -> str:
    notices = Notices(standard_texts)
    for package in distributions(path=[str(site_packages)]):
        if package.name != _OWN:
            notices.add_package(package)
    client = (site_packages / _CLIENT_NOTICES).read_text(encoding="utf-8")
    return "\n".join([KNOWN["preface"], notices.text(), _RULE, client])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("site_packages", type=Path)
    parser.add_argument("licences", type=Path, help="spdx-full.json, from npm's spdx-license-list")
    parser.add_argument("output", type=Path)
    given = parser.parse_args()
    texts = {name: entry["licenseText"] for name, entry in json.loads(given.licences.read_bytes()).items()}
    try:
        given.output.write_text(collect(given.site_packages, texts), encoding="utf-8")
    except MissingNotice as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    main()
