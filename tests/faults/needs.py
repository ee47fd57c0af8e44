"""What the manual says that each resource, command and message needs. The checker holds the server to it.

A test compares these names with the server's features, and a run fails unless it has used them all. So
nothing can be added to the server without traffic and checks.
"""

MEMBERSHIP = "membership"
OWNERSHIP = "being the owner"

VIEWER = frozenset({MEMBERSHIP, "playlist.read", "members.read", "chat.read", "chat.send"})
MEMBER = VIEWER | {"playback.control", "playlist.add", "voice.talk"}
MODERATOR = MEMBER | {"playlist.manage", "chat.moderate", "members.manage", "invites.manage"}
EVERYTHING = MODERATOR | {"settings.manage", OWNERSHIP}
ROLES = {"viewer": VIEWER, "member": MEMBER, "moderator": MODERATOR}
PERMISSIONS = EVERYTHING - {MEMBERSHIP, OWNERSHIP}


def _by_name(names_by_need):
    return {name: need for need, names in names_by_need.items() for name in names.split()}


RESOURCES = _by_name(
    {
        MEMBERSHIP: "playback settings me skips poll schedule",
        "playlist.read": "playlist places uploads",
        "members.read": "members presence readiness",
        "chat.read": "chat reactions typing",
        "voice.talk": "voice voice_setup",
        "chat.moderate": "chat_filter",
        "members.manage": "waiting newcomers bots",
        "invites.manage": "invites",
    }
)
MAX_AGES = {"presence": 10, "skips": 10, "poll": 6, "schedule": 6, "readiness": 5, "places": 5, "uploads": 2}
"""Seconds by which an eventual resource may be out of date. Its versions prove nothing."""
SIGNALS = {"chat.react": "reactions", "chat.typing": "typing", "voice.signal": "voice_setup"}
"""By the message that makes them."""

# Where two rights are named, someone with both must be obeyed, and someone with neither must not.
REQUESTS = _by_name(
    {
        MEMBERSHIP: """member.leave player_key.create chat.delete voice.leave poll.vote player.report
            player.close""",
        "chat.send": "chat.send chat.react chat.typing",
        "voice.talk": "voice.join voice.stay voice.signal",
        "playback.control": """playback.select playback.next playback.previous playback.play playback.pause
            playback.seek playback.rate playback.ready_check playback.options""",
        "playback.control or playlist.add": "playback.vote_skip",
        "playlist.add": "playlist.add playlist.add_many upload.start",
        "playlist.add or playlist.manage": """playlist.rename playlist.remove playlist.restore
            subtitles.remove""",
        "playlist.manage": "playlist.move playlist.shuffle playlist.clear schedule.cancel",
        "playlist.manage or playback.control": "schedule.set",
        "chat.moderate": "chat.slow_mode chat.pin chat.filter poll.create poll.close poll.remove",
        "members.manage": """member.kick member.ban member.unban member.approve member.role
            member.permissions member.mute member.timeout newcomers.configure newcomers.release bot.create
            bot.revoke attendance.keep attendance.erase""",
        "invites.manage": "invite.create invite.revoke invite.approval",
        "settings.manage": "settings.update",
        OWNERSHIP: "room.transfer room.delete",
    }
)
SECRET_RESULTS = frozenset({"invite.create", "bot.create", "player_key.create", "voice.join", "voice.stay"})
"""A repeat of these is answered only for someone who still has the right."""


def needed_for(name):
    """The right that a resource or a request needs."""
    return RESOURCES.get(name) or REQUESTS.get(name, MEMBERSHIP)
