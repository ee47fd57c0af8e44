import gzip
import re
import subprocess
import sys
import venv
import zipfile
from pathlib import Path
from urllib.parse import urljoin

import pytest

from tests.cli.helpers import environment, fetch, serving

CHECKOUT = Path(__file__).parent.parent


@pytest.mark.timeout(600)
def test_a_wheel_serves_the_client_from_an_environment_of_its_own(tmp_path):
    def run(*arguments):
        subprocess.run([sys.executable, "-m", *arguments], cwd=tmp_path, env=environment(), check=True)

    run("build", "--wheel", "--no-isolation", "--outdir", tmp_path, CHECKOUT)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        shipped = set(archive.namelist())
    sources = {
        path.relative_to(CHECKOUT).as_posix()
        for package in ("consistency", "realtime")
        for pattern in ("*.py", "*.sql", "*.lua", "py.typed")
        for path in (CHECKOUT / package).rglob(pattern)
    }
    assert sources <= shipped

    venv.create(tmp_path / "env", symlinks=True)
    run("pip", "--python", tmp_path / "env/bin/python", "install", "--quiet", "--no-compile", wheel)
    command = [tmp_path / "env/bin/matinee", "serve"]
    with serving("--data-dir", "data", command=command, cwd=tmp_path) as (_, address):
        page = fetch(f"{address}/").decode()
        assets = re.findall(r'(?:src|href)="([^"]+\.(?:js|css))"', page)
        assert {Path(asset).suffix for asset in assets} == {".js", ".css"}
        for asset in assets:
            built = f"realtime/transports/http/client/assets/{Path(asset).name}.gz"
            with zipfile.ZipFile(wheel) as archive:
                assert fetch(urljoin(f"{address}/", asset)) == gzip.decompress(archive.read(built))
        assert fetch(f"{address}/api/guests", {"name": "Zoë"})["token"]
