"""What validators cannot know: that the shipped files and the manual agree with the program."""

import re
import shutil
import stat
import subprocess
from pathlib import Path

import yaml

from realtime.cli import main
from realtime.core.endpoints import ENDPOINTS
from realtime.gateway.hub import HEARTBEAT

DEPLOY = Path(__file__).parents[2] / "deploy"
MANUAL = DEPLOY.parent / "docs/operations.md"
OPTIONS = main.commands["serve"].params


def test_the_manual_lists_every_setting_and_no_other():
    settings = MANUAL.read_text().partition("## Settings")[2].partition("\n## ")[0]
    rows = [line.split("|")[1] for line in settings.splitlines() if line.startswith("| `--")]
    assert set(re.findall(r"--[a-z-]+", " ".join(rows))) == {name for each in OPTIONS for name in each.opts}


def test_every_variable_that_is_set_is_one_that_matinee_reads():
    shipped = [MANUAL, *(path for path in DEPLOY.rglob("*") if path.is_file() and path.suffix != ".pyc")]
    named = {name for path in shipped for name in re.findall(r"MATINEE_[A-Z_]+", path.read_text())}
    assert named - {option.envvar for option in OPTIONS} == {"MATINEE_CACHE_DIR"}


def test_compose_has_no_default_password_and_the_made_ones_are_private_and_kept(tmp_path):
    text = (DEPLOY / "compose.yaml").read_text()
    uses = re.findall(r"\$\{(\w+_PASSWORD)(..)", text)
    assert {operator for _, operator in uses} == {":?"}
    script, made = shutil.copy(DEPLOY / "make-passwords.sh", tmp_path), tmp_path / ".env"
    subprocess.run([script], check=True)
    first = made.read_text()
    passwords = dict(re.findall(r"(\w+)=([0-9a-f]{48})\n", first))
    assert passwords.keys() == {name for name, _ in uses}
    assert len(set(passwords.values())) == len(passwords)
    assert stat.S_IMODE(made.stat().st_mode) == 0o600
    subprocess.run([script], check=True)
    assert made.read_text() == first


def test_compose_mounts_files_that_exist_and_publishes_only_on_loopback():
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    for service in services.values():
        mounts = [volume.partition(":")[0] for volume in service.get("volumes", [])]
        assert all((DEPLOY / mount).exists() for mount in mounts if mount.startswith("."))
        assert all("127.0.0.1:" in port for port in service.get("ports", []))
    proxy = services["nginx"]["networks"]["default"]["ipv4_address"]
    assert proxy in services["node1"]["environment"]["MATINEE_TRUSTED_PROXIES"]


def test_nginx_allows_the_largest_upload_and_outwaits_the_heartbeat():
    text = (DEPLOY / "nginx/matinee-proxy.conf").read_text()
    assert int(re.search(r"client_max_body_size (\d+)m", text)[1]) * 2**20 > max(
        e.most_bytes for e in ENDPOINTS
    )
    assert int(re.search(r"proxy_read_timeout (\d+)s", text)[1]) > 2 * HEARTBEAT
