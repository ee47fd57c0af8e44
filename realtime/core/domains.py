"""The things that change as one, each behind its own fence."""

from consistency import Domain, OwnerKind, version_view

USER = OwnerKind("user", rank=0)
ROOM = OwnerKind("room", rank=1)

USER_SECURITY = Domain("UserAuthSecurity", USER, "users", ("id",))
SETTINGS = Domain("RoomSettings", ROOM, "rooms", ("id",))
PERMISSION = Domain("Permission", ROOM, "members", ("room_id", "user_id"), "permission_version")
MEMBERSHIP = Domain("RoomMembership", ROOM, "members", ("room_id", "user_id"), "membership_version")
PLAYBACK = Domain("Playback", ROOM, "playback", ("room_id",))
PLAYLIST = Domain("Playlist", ROOM, "playlists", ("room_id",))
MEDIA = Domain("MediaResource", ROOM, "media", ("room_id", "id"))
# Advances with every change to who may see what in a room, so that one read revalidates all its sockets.
ACCESS = Domain("Access", ROOM, "room_access", ("room_id",))

DOMAINS = (USER_SECURITY, SETTINGS, PERMISSION, MEMBERSHIP, PLAYBACK, PLAYLIST, MEDIA, ACCESS)
ACCESS_VERSION = version_view(ACCESS)
