"""Rooms, their settings, who is in them and how people get in."""

from realtime.access.domains import ACCESS, MEMBERSHIP, PERMISSION, SETTINGS, USER_SECURITY
from realtime.engine.feature import Feature
from realtime.engine.jobs import Job
from realtime.engine.services import CAME_OR_WENT, PUBLIC_NAME, on_outside_change
from realtime.features.accounts.lifecycle import ALL_LOGINS_ENDED, GUEST_MERGED, USER_DELETED, USER_RENAMED
from realtime.features.rooms import (
    audit_trail,
    bots,
    dry_run,
    invites,
    joining,
    lifecycle,
    listings,
    member_changes,
    members,
    naming,
    newcomers,
    people,
    player_keys,
    presence,
    removal,
    store,
)

FEATURE = Feature(
    commands=[
        bots.create_bot,
        bots.revoke_bot,
        invites.create_invite,
        invites.revoke_invite,
        invites.change_approval,
        members.kick,
        members.ban,
        members.unban,
        members.approve,
        members.set_role,
        members.set_overrides,
        members.mute,
        members.time_out,
        newcomers.configure,
        newcomers.release,
        members.transfer,
        members.leave,
        player_keys.create_key,
        lifecycle.update_settings,
        lifecycle.delete_room,
    ],
    resources=[
        bots.BOTS_RESOURCE,
        invites.INVITES_RESOURCE,
        presence.PRESENCE_RESOURCE,
        people.ME_RESOURCE,
        people.MEMBERS_RESOURCE,
        lifecycle.SETTINGS_RESOURCE,
        people.WAITING_RESOURCE,
        newcomers.NEWCOMERS_RESOURCE,
    ],
    endpoints=[
        audit_trail.read_audit_trail,
        dry_run.preview_effects,
        lifecycle.create_room,
        people.list_people,
        people.read_overrides,
        joining.preview_join,
        joining.look_at_door,
        joining.join,
        listings.my_rooms,
        listings.listed_rooms,
        joining.withdraw,
        player_keys.list_keys,
        player_keys.revoke_key,
    ],
    jobs=[
        Job("unused rooms", lifecycle.delete_unused_rooms, every=600),
        Job("deleted rooms", lifecycle.erase_deleted_rooms, every=60),
        Job("bots", bots.tidy_bots, every=10),
        Job("player keys", player_keys.drop_ended_keys, every=600),
        Job(
            "presence", presence.report_changes, every=presence.REPORT_SECONDS, at_stop=True, when_woken=True
        ),
        Job("presence-leases", presence.renew_and_expire_leases, every=presence.RENEW_SECONDS),
    ],
    timers=[member_changes.end_mutes, newcomers.next_step],
    listeners=[
        CAME_OR_WENT.listener(presence.note_change),
        PUBLIC_NAME.listener(listings.public_name),
        USER_RENAMED.listener(naming.rename),
        ALL_LOGINS_ENDED.listener(removal.dismiss_all_bots),
        USER_DELETED.listener(removal.leave_rooms),
        GUEST_MERGED.listener(removal.pass_on_rooms),
        on_outside_change(USER_SECURITY, naming.follow_user),
        on_outside_change(PERMISSION, naming.follow_member),
        on_outside_change(SETTINGS, lifecycle.announce_settings),
        on_outside_change(ACCESS, invites.announce_invites),
        *(
            on_outside_change(domain, members.revalidate_members)
            for domain in (MEMBERSHIP, PERMISSION, ACCESS)
        ),
        on_outside_change(MEMBERSHIP, members.guard_after_change),
    ],
    domains=[SETTINGS, PERMISSION, MEMBERSHIP, ACCESS],
    stocks=[joining.SEATS, joining.INVITE_USES],
    limits=[
        lifecycle.NEW_ROOMS,
        lifecycle.NEW_ROOMS_FROM_ADDRESS,
        joining.JOINS,
        store.SETTINGS_CHANGES,
        invites.INVITE_CHANGES,
        bots.NEW_BOTS,
        player_keys.KEY_CHANGES,
    ],
)
