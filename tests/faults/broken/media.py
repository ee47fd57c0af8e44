"""Builds that lack a protection of films, uploads or desktop players."""

from msgspec.structs import replace

from realtime.access import rights
from realtime.access.store import rights_under_lock
from realtime.engine import endpoints
from realtime.engine.audience import Audience
from realtime.engine.services import Services
from realtime.errors import Refusal
from realtime.features.rooms import player_keys
from realtime.features.uploads import disk, store
from realtime.media import pool
from realtime.transports.syncplay.session import Session
from tests.faults.broken.build import Build
from tests.faults.checker import Promise
from tests.support.library import returning
from tests.support.mutation import swap

_FIRST_FOLDER = """
INSERT INTO upload_folder (name, seen_at) SELECT '', '-infinity' WHERE NOT EXISTS (TABLE upload_folder)
ON CONFLICT DO NOTHING
"""


def _rights_remembered_for_films(patch):
    first = {}

    async def authorize(services, caller, room, need, content=()):
        if not any(entry.view.name == "item" for entry in content):
            return await real(services, caller, room, need, content)
        if (key := (caller.token.login, *content)) not in first:
            first[key] = await real(services, caller, room, need, content)
        return first[key]

    real = swap(patch, Services.authorize, authorize)


def _no_check_in_streams(patch):
    """The first chunk is still checked, so only a long download shows it."""

    async def guarded(call, stream, start, stop):
        is_first = True
        async for chunk in stream.read(start, stop):
            if is_first:
                await endpoints._check_again(call)
            is_first = False
            yield chunk

    swap(patch, endpoints._guarded, guarded)


def _no_check_after_content(patch):
    """Personal links keep it, so that the build is caught on a result that was waited for."""

    async def check_again(call):
        if "link" in call.path:
            await real(call)

    real = swap(patch, endpoints._check_again, check_again)


def _keys_outlast_membership(patch):
    def admit(login, membership, room):
        if login.only_membership is not None:
            login = replace(login, only_membership=membership.version)
        return real(login, membership, room)

    real = swap(patch, rights.admit, admit)


def _revoked_keys_kept(patch):
    patch.setattr(player_keys, "end_login", returning())


def _players_checked_once(patch):
    def check(audience, subscriber, now):
        if subscriber.rights is None or not isinstance(subscriber.peer, Session):
            real(audience, subscriber, now)

    real = swap(patch, Audience._check, check)


def _no_check_after_part(patch):
    """A call has its need once it has been checked."""

    async def require(call, need):
        if "part" not in call.path or call.need is not need:
            await real(call, need)

    real = swap(patch, endpoints.Call.require, require)


def _parts_replaced(patch):
    async def keep(files, part, temporary):
        (files._path / str(part)).unlink(missing_ok=True)
        await real(files, part, temporary)

    real = swap(patch, disk.Files.keep, keep)


def _no_quota_lock(patch):
    """The row that is the lock must still be made."""
    swap(patch, store.lock_quotas, lambda connection: connection.execute(_FIRST_FOLDER))


def _unfinished_results_served(patch):
    """As if a worker wrote straight to its result's name."""

    async def run(workers, task):
        try:
            return await workers._run_once(task)
        except Refusal as refusal:
            if refusal.reason != "film.crashed":
                raise
            task.target.with_suffix(".part").replace(task.target)

    swap(patch, pool.Pool.run, run)


def _killed_worker_blames_film(patch):
    swap(patch, pool.Pool.run, pool.Pool._run_once)


def _players_rights_remembered(patch):
    first = {}

    async def under_lock(transaction, login, room, need):
        if login.only_membership is None:
            return await real(transaction, login, room, need)
        if (key := (login.user, room, need)) not in first:
            first[key] = await real(transaction, login, room, need)
        return first[key]

    real = swap(patch, rights_under_lock, under_lock)


_CALM = [("bus-drops", 0, 1.0)]
_KILLS = [("media-worker-killed", 0, 3.0)]
BUILDS = {
    "film-rights-remembered": Build(_rights_remembered_for_films, Promise.SEALED, _CALM, ("films",)),
    "no-check-in-streams": Build(_no_check_in_streams, Promise.SEALED, _CALM, ("films",)),
    "no-check-after-content": Build(_no_check_after_content, Promise.SEALED, _CALM, ("films",)),
    "keys-outlast-membership": Build(_keys_outlast_membership, Promise.SEALED, _CALM, ("films", "players")),
    "revoked-keys-kept": Build(_revoked_keys_kept, Promise.SEALED, _CALM, ("films", "players")),
    "players-checked-once": Build(_players_checked_once, Promise.SEALED, _CALM, ("players",)),
    "player-rights-remembered": Build(_players_rights_remembered, Promise.SEALED, _CALM, ("players",)),
    "no-check-after-part": Build(_no_check_after_part, Promise.SEALED, _CALM, ("uploads",)),
    "parts-replaced": Build(_parts_replaced, Promise.BYTES, _CALM, ("uploads",)),
    "no-quota-lock": Build(_no_quota_lock, Promise.QUOTA, [("postgres-slow", 0, 2.0)], ("quota",)),
    "unfinished-results-served": Build(_unfinished_results_served, Promise.BYTES, _KILLS, ("films",)),
    "killed-worker-blames-film": Build(_killed_worker_blames_film, Promise.SANITY, _KILLS, ("films",)),
}
