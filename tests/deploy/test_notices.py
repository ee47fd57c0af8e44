"""The image's build stops at anything without a licence notice. tests/test_install.py runs it for real."""

import json
from importlib.metadata import Distribution

import pytest

from deploy.notices import MissingNotice, Notices

CRATE = json.dumps({"components": [{"name": "crate", "purl": "pkg:cargo/crate"}]})


def notices_of(folder, name, files, metadata=""):
    files = files | {"p.dist-info/METADATA": f"Metadata-Version: 2.4\nName: {name}\nVersion: 1\n{metadata}"}
    for path, text in (files | {"p.dist-info/RECORD": "\n".join(f"{path},," for path in files)}).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    notices = Notices({"MIT": "The standard text"})
    notices.add_package(Distribution.at(folder / "p.dist-info"))
    return notices.text()


def test_a_notice_is_the_packages_file_or_else_the_text_of_its_declared_licence(tmp_path):
    assert "Its own text" in notices_of(tmp_path, "p", {"p.dist-info/licenses/COPYING": "Its own text"})
    assert "The standard text" in notices_of(tmp_path, "p", {}, "License-Expression: MIT")


@pytest.mark.parametrize(
    ("name", "files", "metadata", "message"),
    [
        ("p", {"p/license.py": ""}, "", "p has no licence notice"),
        ("p", {}, "License-Expression: MIT AND LicenseRef-Own", "p has no licence notice"),
        ("p", {"p/fast.abi3.so": ""}, "License-Expression: MIT", "p has compiled code"),
        ("yarl", {"yarl.libs/libnew-0123abcd.so.1": ""}, "License-Expression: MIT", "libnew.* has no"),
        ("p", {"p.dist-info/sboms/p.json": CRATE}, "License-Expression: MIT", "crate, in p, has no"),
    ],
)
def test_anything_without_a_notice_is_refused(tmp_path, name, files, metadata, message):
    with pytest.raises(MissingNotice, match=message):
        notices_of(tmp_path, name, files, metadata)
