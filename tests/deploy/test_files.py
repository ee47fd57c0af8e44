"""What validators cannot know: that the shipped files and the manual agree with the program."""

import os
import re
import shutil
import stat
import subprocess
import sys
import tomllib
from pathlib import Path

import yaml

from realtime.cli import backup_file, main
from realtime.transports.websocket.server import HEARTBEAT
from tests.cli.helpers import environment
from tests.support.catalog import ENDPOINTS

DEPLOY = Path(__file__).parents[2] / "deploy"
MANUAL = DEPLOY.parent / "docs/operations.md"
OPTIONS = main.commands["serve"].params


def test_every_variable_that_is_set_is_one_that_matinee_reads():
    shipped = [path for path in DEPLOY.rglob("*") if path.is_file() and path.suffix != ".pyc"]
    shipped += [MANUAL, MANUAL.with_name("self-hosting.md")]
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
        e.max_bytes for e in ENDPOINTS
    )
    assert int(re.search(r"proxy_read_timeout (\d+)s", text)[1]) > 2 * HEARTBEAT


def test_compose_runs_commands_from_the_image_that_up_builds():
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    [built] = [
        service["image"] for service in services.values() if "build" in service and "profiles" not in service
    ]
    assert {services[name]["image"] for name in ("node1", "node2", "matinee")} == {built}


def test_the_compose_backup_is_private_and_whole_or_absent(database_url, tmp_path):
    assert "./backup.sh" in MANUAL.read_text()
    # In Docker's place: the real command, behind a pipe as in a container.
    docker = tmp_path / "docker"
    docker.write_text(f'#!/bin/bash\nset -o pipefail\n"{sys.executable}" -m realtime "${{@: -2}}" | cat\n')
    docker.chmod(0o755)

    def back_up(name, url):
        settings = environment(PATH=f"{tmp_path}:{os.defpath}", MATINEE_DATABASE_URL=url)
        command = [DEPLOY / "backup.sh", tmp_path / name]
        return subprocess.run(command, env=settings, umask=0o022, check=False).returncode

    assert back_up("saved", database_url) == 0
    assert stat.S_IMODE((tmp_path / "saved").stat().st_mode) == 0o600
    with (tmp_path / "saved").open("rb") as file:
        backup_file.verify(file)
    assert back_up("saved", database_url) == back_up("failed", f"{database_url}_none") == 1
    assert {path.name for path in tmp_path.iterdir()} == {"docker", "saved"}


def test_the_ingress_names_the_class_that_its_annotations_are_for():
    ingress = yaml.safe_load((DEPLOY / "kubernetes/ingress.yaml").read_text())
    classes = {name.partition(".")[0] for name in ingress["metadata"]["annotations"]}
    assert classes == {ingress["spec"]["ingressClassName"]}


def test_the_ingress_keeps_no_access_log():
    ingress = yaml.safe_load((DEPLOY / "kubernetes/ingress.yaml").read_text())
    assert ingress["metadata"]["annotations"]["nginx.ingress.kubernetes.io/enable-access-log"] == "false"


def test_dependencies_whose_internals_are_used_have_upper_bounds():
    project = tomllib.loads((DEPLOY.parent / "pyproject.toml").read_text())["project"]
    bounded = {each.partition(">")[0] for each in project["dependencies"] if "<" in each}
    assert bounded >= {"aiohttp", "asyncpg", "pogo-core", "redis"}
