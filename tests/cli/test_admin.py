import asyncio
import re
import subprocess
import sys

from tests.accounts.people import PASSWORD, session, sign_in
from tests.cli.helpers import environment, refusal, serving
from tests.embedded.helpers import cluster_state
from tests.support.api import Client, refused


async def admin(data_dir, *arguments, password=None, status=0):
    run = await asyncio.to_thread(
        subprocess.run,
        [sys.executable, "-m", "realtime", "admin", *arguments],
        env=environment(MATINEE_DATA_DIR=data_dir),
        input=f"{password}\r\n" if password else "",
        capture_output=True,
        text=True,
    )
    assert run.returncode == status, run.stderr
    assert "Traceback" not in run.stderr
    return run.stderr if status else run.stdout


async def test_the_operator_manages_the_embedded_set_up_stopped_or_running(api, tmp_path):
    data = tmp_path / "data"
    assert "no Matinee data" in await admin(data, "users", status=1)
    assert not data.exists()
    await admin(data, "create-admin", "Zoë", password=PASSWORD)
    assert cluster_state(data) == "shut down"

    with serving("--data-dir", data, "--room-creators", "admins", "--no-sign-up") as (_, address):
        nobody = Client(api, address)
        assert (await session(nobody))["may"] == {"be_guest": True, "sign_up": False, "create_rooms": False}
        zoe = await sign_in(nobody, "zoë")
        room, spare = await zoe.create_room("Friday 🍿"), await zoe.create_room("Spare")
        troll, pupil = [await nobody.sign_in("/api/guests", name=name) for name in ("Troll", "Pupil")]
        await troll.join(room)
        await pupil.join(spare)
        sockets = [await troll.connect(room), await zoe.connect(room), await pupil.connect(spare)]

        users, rooms = await asyncio.gather(admin(data, "users", "tro"), admin(data, "rooms", "friday"))
        assert re.fullmatch(rf"ID .*\n{troll.id} +guest +[\d-]+ +- +Troll\n", users)
        assert re.fullmatch(rf"ID .*\n{room.id} +2 +[\d-]+ +{zoe.id} +Friday 🍿\n", rooms)
        *_, mistake = await asyncio.gather(
            admin(data, "ban", troll.id),
            admin(data, "reset-password", "Zoë", password="a new password"),
            admin(data, "close-room", spare.id),
            admin(data, "ban", "nobody", status=1),
        )
        assert "no such user" in mistake
        assert [await socket.closed() for socket in sockets] == [4401, 4401, 4404]
        with refused("unauthenticated"):
            await sign_in(nobody, "Zoë")
        assert (await session(await sign_in(nobody, "Zoë", "a new password")))["account"]["admin"]


def test_a_proxy_that_is_not_an_address_gets_one_sentence():
    assert "'nginx'" in refusal("--port", 0, "--trusted-proxies", "127.0.0.1, nginx")
