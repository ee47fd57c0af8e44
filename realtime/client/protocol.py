# Generated from the server's declarations by `make protocol`. Do not edit.

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Generic, Literal, TypeVar

from msgspec import UNSET, Struct, UnsetType

Result = TypeVar("Result")


class Request(Struct, Generic[Result], frozen=True, omit_defaults=True, tag_field="type"):
    result: ClassVar[Any]


class Command(Request[Result], frozen=True):
    """It takes effect once, however often it is sent with one id."""


class Message(Request[Result], frozen=True):
    """It takes effect each time that it is sent."""


class Person(Struct, frozen=True, kw_only=True):
    """How a person appears to others."""

    id: str
    name: str


class BotItem(Struct, frozen=True, kw_only=True):
    id: str
    name: str
    role: str
    permissions: list[str]
    expires_at: int | None
    maker: Person


class Bots(Struct, frozen=True, kw_only=True):
    items: list[BotItem]


class RepliedTo(Struct, frozen=True, kw_only=True):
    """The message that another answers. Its text is not copied, so that deleting it is final."""

    id: str
    seq: int


class ChatMessage(Struct, frozen=True, kw_only=True, tag_field="kind", tag="message"):
    """`role` is the author's when they wrote, if they were a host. `mentions` are users' ids."""

    id: str
    user: Person
    text: str
    at: int
    role: str | UnsetType = UNSET
    bot: bool | UnsetType = UNSET
    mentions: list[str] | UnsetType = UNSET
    reply_to: RepliedTo | UnsetType = UNSET
    media: str | UnsetType = UNSET


class ChatNote(Struct, frozen=True, kw_only=True, tag_field="kind", tag="playback"):
    """Who played, paused, seeked or chose an item, and at what position in seconds. The user's `name` is
    empty if they lacked `chat.send`.
    """

    id: str = ""
    user: Person
    action: str
    position: float
    at: int


class ChatDeletion(Struct, frozen=True, kw_only=True, tag_field="kind", tag="deletion"):
    """The earlier message or note with the id `message` was deleted: stop showing it. A purge of up to 250
    sends one for each. A larger one sends `reset` and the recent history instead.
    """

    message: str
    at: int


class ChatTombstone(Struct, frozen=True, kw_only=True, tag_field="kind", tag="deleted"):
    """Stands in the history, under the same `seq`, where a deleted message or note was."""

    id: str
    at: int


class BlockList(Struct, frozen=True, kw_only=True):
    words: list[str]
    links: bool


class InviteItem(Struct, frozen=True, kw_only=True):
    id: str
    code: str
    label: str
    uses: int | None
    used: int
    expires_at: int | None
    approval: bool


class Invites(Struct, frozen=True, kw_only=True):
    items: list[InviteItem]


class Mute(Struct, frozen=True, kw_only=True):
    reason: str
    until: int | None


class Me(Struct, frozen=True, kw_only=True):
    user: str
    role: str
    permissions: list[str]
    muted: Mute | None
    name: str


class MemberItem(Struct, frozen=True, kw_only=True):
    id: str
    name: str
    role: str
    bot: bool
    muted: bool
    mute: Mute | UnsetType | None = UNSET


class Members(Struct, frozen=True, kw_only=True):
    count: int
    items: list[MemberItem]


class Newcomer(Struct, frozen=True, kw_only=True):
    id: str
    name: str
    mute: Mute


class Newcomers(Struct, frozen=True, kw_only=True):
    count: int
    items: list[Newcomer]


class Place(Struct, frozen=True, kw_only=True):
    position: float
    duration: float | None
    watched: bool


class Places(Struct, frozen=True, kw_only=True):
    items: dict[str, Place]


class SubtitleTrack(Struct, frozen=True, kw_only=True):
    id: str
    label: str
    url: str


class Item(Struct, frozen=True, kw_only=True):
    id: str
    url: str
    title: str
    added_by: str
    subtitles: list[SubtitleTrack]
    duration: float | None = None


class Wait(Struct, frozen=True, kw_only=True):
    """The room stands still, and goes on by itself at the cluster's time `until`, or sooner."""

    kind: str
    until: int


class Playback(Struct, frozen=True, kw_only=True):
    """The room was `position` seconds into `media` at the cluster's time `at`."""

    media: str | None = None
    playing: bool = False
    position: float = 0.0
    rate: float = 1.0
    at: int = 0
    item: Item | None = None
    cue: int = 0
    wait: Wait | None = None
    ended: bool = False
    repeat: str = "off"
    max_wait: int = 10
    hold: str | None = None
    anyway: bool = False
    played_at: int = 0


class Playlist(Struct, frozen=True, kw_only=True):
    items: list[Item]


class Poll(Struct, frozen=True, kw_only=True):
    id: str
    question: str
    answers: list[str]
    votes: list[int]
    open: bool
    closes_at: int | None


class CurrentPoll(Struct, frozen=True, kw_only=True):
    poll: Poll | None


class Presence(Struct, frozen=True, kw_only=True):
    count: int
    items: list[Person]


class Reaction(Struct, frozen=True, kw_only=True):
    user: Person
    reaction: str


class TroubledViewer(Struct, frozen=True, kw_only=True):
    id: str
    name: str
    trouble: str


class Readiness(Struct, frozen=True, kw_only=True):
    """For `playback`'s wait at this `cue`. `late` names the first few of the players that are not ready."""

    cue: int
    players: int
    ready: int
    late: list[Person]
    troubled: int
    troubles: list[TroubledViewer]


class Start(Struct, frozen=True, kw_only=True):
    at: int
    media: str
    title: str
    problem: str | None


class Schedule(Struct, frozen=True, kw_only=True):
    start: Start | None


class Settings(Struct, frozen=True, kw_only=True):
    """Everything in it is shown to every member, so it holds no secret."""

    name: str
    join_policy: str
    approval: bool
    listed: bool
    max_members: int
    newcomer_role: str
    role_permissions: dict[str, list[str]]
    has_password: bool
    slow_mode: int = 0
    notice: str = ""
    newcomer_wait: int = 0
    newcomer_approval: bool = False
    poll: str | None = None
    starts_at: int | None = None
    attendance: bool = False


class SkipTally(Struct, frozen=True, kw_only=True):
    media: str | None
    votes: int
    needed: int


class Typing(Struct, frozen=True, kw_only=True):
    user: Person


class UploadProgress(Struct, frozen=True, kw_only=True):
    media: str
    name: str
    size: int
    received: int
    status: str


class Uploads(Struct, frozen=True, kw_only=True):
    unfinished: list[UploadProgress]


class VoiceSeat(Struct, frozen=True, kw_only=True):
    id: str
    user: Person


class VoiceCall(Struct, frozen=True, kw_only=True):
    seats: list[VoiceSeat]


class VoiceSetup(Struct, frozen=True, kw_only=True, omit_defaults=True):
    seat: str
    to: str
    attempt: int
    sdp: str
    candidates: Sequence[str] | UnsetType = UNSET


class WaitingItem(Struct, frozen=True, kw_only=True):
    id: str
    name: str
    removed_before: bool
    turned_down: bool = False


class Waiting(Struct, frozen=True, kw_only=True):
    count: int
    items: list[WaitingItem]


class LatestMessages(Struct, frozen=True, kw_only=True):
    items: list[ChatMessage]


class NewName(Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str


class SignedIn(Struct, frozen=True, kw_only=True):
    user: Person
    token: str


class SignIn(Struct, frozen=True, kw_only=True, omit_defaults=True):
    username: str
    password: str
    bring_rooms: bool = False


Role = Literal[
    "member",
    "moderator",
    "owner",
    "viewer",
]


Permission = Literal[
    "chat.moderate",
    "chat.read",
    "chat.send",
    "invites.manage",
    "members.manage",
    "members.read",
    "playback.control",
    "playlist.add",
    "playlist.manage",
    "playlist.read",
    "settings.manage",
    "voice.talk",
]


class SettingsChange(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Only the keys that are given change. A null password removes it."""

    name: str | UnsetType = UNSET
    join_policy: Literal["invite", "open"] | UnsetType = UNSET
    approval: bool | UnsetType = UNSET
    listed: bool | UnsetType = UNSET
    max_members: int | UnsetType = UNSET
    newcomer_role: Literal["member", "viewer"] | UnsetType = UNSET
    role_permissions: Mapping[Role, Sequence[Permission]] | UnsetType = UNSET
    password: str | UnsetType | None = UNSET
    slow_mode: int | UnsetType = UNSET
    newcomer_wait: int | UnsetType = UNSET
    newcomer_approval: bool | UnsetType = UNSET


class NewRoom(Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str
    settings: SettingsChange | UnsetType = UNSET
    id: str | None = None
    preset: Literal["everyone", "hosts"] = "everyone"


class RoomId(Struct, frozen=True, kw_only=True):
    id: str


class InviteLink(Struct, frozen=True, kw_only=True):
    id: str
    code: str
    url: str


class CreatedRoom(Struct, frozen=True, kw_only=True):
    room: RoomId
    invite: InviteLink


class JoinRequest(Struct, frozen=True, kw_only=True, omit_defaults=True):
    invite: str | None = None
    password: str | None = None
    id: str | None = None
    returning: bool = False


class Joined(Struct, frozen=True, kw_only=True):
    status: str


class AttendanceErase(Command[None], frozen=True, kw_only=True, tag="attendance.erase"):
    """Erase all the attendance that was kept. If it still is, those who are here start again from now.
    Needs: members.manage.
    """

    result: ClassVar[Any] = None


class AttendanceKeep(Command[None], frozen=True, kw_only=True, tag="attendance.keep"):
    """Start or stop keeping attendance. `settings` and the join preview say whether it is kept. Needs:
    members.manage.
    """

    keep: bool
    result: ClassVar[Any] = None


class BotToken(Struct, frozen=True, kw_only=True):
    user: Person
    token: str


class BotCreate(Command[BotToken], frozen=True, kw_only=True, tag="bot.create"):
    """Make a bot with some of your own permissions, and get its token, which cannot be looked up later. It
    takes a seat. It is removed if you leave, or lose the rank or a permission that making it took, and
    when your password is changed or you sign out everywhere. Needs: members.manage.
    """

    name: str
    permissions: Sequence[Permission]
    expires_in: float | None = None
    result: ClassVar[Any] = BotToken


class BotRevoke(Command[None], frozen=True, kw_only=True, tag="bot.revoke"):
    """End a bot's token on every node, free its seat, and revoke the invites that it made. Needs:
    members.manage.
    """

    user: str
    result: ClassVar[Any] = None


class ChatDelete(Command[None], frozen=True, kw_only=True, tag="chat.delete"):
    """Delete a message or a note for everyone, for good. Without `chat.moderate`, only your own. Needs:
    membership.
    """

    message: str
    result: ClassVar[Any] = None


class ChatFilter(Command[None], frozen=True, kw_only=True, tag="chat.filter"):
    """Replace the blocked words and phrases, and say whether links are blocked. A `*` at the start or the
    end of a word stands for any letters. Moderators of the chat are exempt. Needs: chat.moderate.
    """

    words: Sequence[str]
    links: bool
    result: ClassVar[Any] = None


class ChatPin(Command[None], frozen=True, kw_only=True, tag="chat.pin"):
    """Set the `notice` in the room's settings, which every member can read. Empty text removes it. If it
    is the text of an earlier message, a purge of that message's author removes it too. Needs:
    chat.moderate.
    """

    text: str
    result: ClassVar[Any] = None


class ChatReact(Message[None], frozen=True, kw_only=True, tag="chat.react"):
    """Show a reaction to those who observe `reactions` just now. It is not stored, and may be lost. Needs:
    chat.send.
    """

    reaction: Literal["fire", "laugh", "like", "love", "sad", "wow"]
    result: ClassVar[Any] = None


class MessageSent(Struct, frozen=True, kw_only=True):
    id: str


class ChatSend(Command[MessageSent], frozen=True, kw_only=True, tag="chat.send"):
    """Say something to the room. `reply_to` is the id of one of its messages. `mentions` are the ids of
    members, whose attention it is for. `media` is the id of the item that times in the text are about. It
    need not be in the playlist. Needs: chat.send.
    """

    text: str
    reply_to: str | UnsetType = UNSET
    mentions: Sequence[str] | UnsetType = UNSET
    media: str | UnsetType = UNSET
    result: ClassVar[Any] = MessageSent


class ChatSlowMode(Command[None], frozen=True, kw_only=True, tag="chat.slow_mode"):
    """Set the least time between one person's messages, or 0 for none. Moderators of the chat are exempt.
    Needs: chat.moderate.
    """

    seconds: int
    result: ClassVar[Any] = None


class ChatTyping(Message[None], frozen=True, kw_only=True, tag="chat.typing"):
    """Tell those who observe `typing` that you are writing. Repeat it every few seconds while you are. In
    a room of over 50 members it reaches nobody. Needs: chat.send.
    """

    result: ClassVar[Any] = None


class InviteApproval(Command[None], frozen=True, kw_only=True, tag="invite.approval"):
    """Set or clear an invite's need for approval, which a kick or ban sets. Needs: invites.manage."""

    invite: str
    approval: bool
    result: ClassVar[Any] = None


class InviteCreate(Command[InviteLink], frozen=True, kw_only=True, tag="invite.create"):
    """Make an invite, which may be limited in uses or in seconds, or need a host's approval. Someone who
    returns by the invite that they last came by does not use it again. Needs: invites.manage.
    """

    uses: int | None = None
    expires_in: float | None = None
    label: str = ""
    approval: bool = False
    result: ClassVar[Any] = InviteLink


class InviteRevoke(Command[None], frozen=True, kw_only=True, tag="invite.revoke"):
    """Stop an invite from working. Those who came by it stay. Needs: invites.manage."""

    invite: str
    result: ClassVar[Any] = None


class MemberApprove(Command[None], frozen=True, kw_only=True, tag="member.approve"):
    """Let in someone who is waiting. Needs: members.manage."""

    user: str
    result: ClassVar[Any] = None


class MemberBan(Command[None], frozen=True, kw_only=True, tag="member.ban"):
    """Remove someone, who may not ask again. `purge` and `guard` are as for `member.kick`. Needs:
    members.manage.
    """

    user: str
    purge: bool = False
    guard: bool | UnsetType = UNSET
    result: ClassVar[Any] = None


class MemberKick(Command[None], frozen=True, kw_only=True, tag="member.kick"):
    """Remove someone, or turn down someone who is waiting. They may ask again, and then wait for approval.
    `purge` deletes their messages, and needs `chat.moderate` too. Their invites are revoked, and the ways
    in that they know need approval, unless `guard` is false. Turning down someone who was removed with
    `guard` false guards only if it is given as true. Needs: members.manage.
    """

    user: str
    purge: bool = False
    guard: bool | UnsetType = UNSET
    result: ClassVar[Any] = None


class MemberLeave(Command[None], frozen=True, kw_only=True, tag="member.leave"):
    """Leave the room, and free your seat. Needs: membership."""

    result: ClassVar[Any] = None


class MemberMute(Command[None], frozen=True, kw_only=True, tag="member.mute"):
    """Revoke someone's `chat.send`, or stop revoking it. Their other overrides stay. Either replaces a
    timeout or a newcomer's wait. Needs: members.manage.
    """

    user: str
    muted: bool = True
    result: ClassVar[Any] = None


class MemberPermissions(Command[None], frozen=True, kw_only=True, tag="member.permissions"):
    """Replace what a member is granted beyond their role and denied within it. Revoking wins. A timeout or
    a newcomer's wait shows as `chat.send` in `revoke`. If that stays, so does its end. Needs:
    members.manage.
    """

    user: str
    grant: Sequence[Permission] | UnsetType = UNSET
    revoke: Sequence[Permission] | UnsetType = UNSET
    result: ClassVar[Any] = None


class MemberRole(Command[None], frozen=True, kw_only=True, tag="member.role"):
    """Give a member another role, below your own. Needs: members.manage."""

    user: str
    role: Role
    result: ClassVar[Any] = None


class MemberTimeout(Command[None], frozen=True, kw_only=True, tag="member.timeout"):
    """Mute someone for some seconds. It replaces an earlier timeout, and cuts no newcomer's wait short.
    For someone whose mute only a host can end, the answer is `conflict`. Needs: members.manage.
    """

    user: str
    seconds: float
    result: ClassVar[Any] = None


class MemberUnban(Command[None], frozen=True, kw_only=True, tag="member.unban"):
    """Lift a ban or a kick, so that the person may join as anyone else does. With `approve`, they need no
    approval the next time, and are let in now if they have asked already. Needs: members.manage.
    """

    user: str
    approve: bool = False
    result: ClassVar[Any] = None


class NewcomersConfigure(Command[None], frozen=True, kw_only=True, tag="newcomers.configure"):
    """Change the settings `newcomer_wait` and `newcomer_approval`, with which newcomers arrive muted.
    Those already inside are not affected. Turning both off lets those who wait write. Needs:
    members.manage.
    """

    wait: int | UnsetType = UNSET
    approval: bool | UnsetType = UNSET
    result: ClassVar[Any] = None


class NewcomersRelease(Command[None], frozen=True, kw_only=True, tag="newcomers.release"):
    """Let these newcomers write now. Anyone else who is named stays as they are, muted or not. Needs:
    members.manage.
    """

    users: Sequence[str]
    result: ClassVar[Any] = None


class PlaybackNext(Command[None], frozen=True, kw_only=True, tag="playback.next"):
    """Go on from the current item, `media`. After the last, nothing is current unless the list repeats.
    Needs: playback.control.
    """

    media: str
    expires: float | None = None
    result: ClassVar[Any] = None


Repeat = Literal[
    "all",
    "off",
    "one",
]


class PlaybackOptions(Command[None], frozen=True, kw_only=True, tag="playback.options"):
    """Set what repeats, or how many seconds the room waits for players to buffer (0: it does not wait).
    Needs: playback.control.
    """

    repeat: Repeat | None = None
    max_wait: int | None = None
    result: ClassVar[Any] = None


class PlaybackPause(Command[None], frozen=True, kw_only=True, tag="playback.pause"):
    """Pause the current item where it is, and call off any wait or ready check. Needs: playback.control."""

    media: str
    expires: float | None = None
    result: ClassVar[Any] = None


class PlaybackPlay(Command[None], frozen=True, kw_only=True, tag="playback.play"):
    """Play the current item from where it is. If the room is waiting, go on without those who are late.
    Needs: playback.control.
    """

    media: str
    anyway: bool | UnsetType = UNSET
    expires: float | None = None
    result: ClassVar[Any] = None


class PlaybackPrevious(Command[None], frozen=True, kw_only=True, tag="playback.previous"):
    """Go back from the current item, `media`. The first one starts over, unless the list repeats. Needs:
    playback.control.
    """

    media: str
    expires: float | None = None
    result: ClassVar[Any] = None


class PlaybackRate(Command[None], frozen=True, kw_only=True, tag="playback.rate"):
    """Change the room's speed. Needs: playback.control."""

    media: str
    rate: float
    expires: float | None = None
    result: ClassVar[Any] = None


class ReadyCheck(Struct, frozen=True, kw_only=True):
    cue: int


class PlaybackReadyCheck(Command[ReadyCheck], frozen=True, kw_only=True, tag="playback.ready_check"):
    """Pause, and ask all who have a player to confirm. Once they have, or time is up, count down and play.
    Needs: playback.control.
    """

    media: str
    expires: float | None = None
    result: ClassVar[Any] = ReadyCheck


class PlaybackSeek(Command[None], frozen=True, kw_only=True, tag="playback.seek"):
    """Go to a position in the current item, in seconds. Needs: playback.control."""

    media: str
    position: float
    expires: float | None = None
    result: ClassVar[Any] = None


class PlaybackSelect(Command[None], frozen=True, kw_only=True, tag="playback.select"):
    """Make an item current, at 0 or a YouTube link's `t`. The room keeps its rate, and whether it plays.
    Needs: playback.control.
    """

    media: str
    expires: float | None = None
    result: ClassVar[Any] = None


class PlaybackVoteSkip(Command[None], frozen=True, kw_only=True, tag="playback.vote_skip"):
    """Vote to skip the current item, or take the vote back with `skip: false`. The room moves on once more
    than half of those who are connected and may vote have voted. A vote does not count while its voter has
    disconnected, is out of the room or lacks the permission. With over 100 people or votes, the room moves
    on a moment after the deciding vote's ack. Needs: playback.control or playlist.add.
    """

    media: str
    skip: bool = True
    result: ClassVar[Any] = None


class PlayerClose(Message[None], frozen=True, kw_only=True, tag="player.close"):
    """Say that a viewer's page is closing, so that the end of its socket is not taken for a dropped link.
    Needs: membership.
    """

    result: ClassVar[Any] = None


PlayerStatus = Literal[
    "loading",
    "ready",
    "unable",
]


Trouble = Literal[
    "background",
    "buffering",
    "format",
    "no_copy",
    "one_speed",
    "other",
    "other_file",
    "refused",
    "unreachable",
]


class PlayerReport(Message[None], frozen=True, kw_only=True, tag="player.report"):
    """Give your player's status at the `cue` in `playback`, and the room will wait for it from now on.
    `status` is `ready` once it can play from the room's position, and `unable` if it cannot play the item.
    Give the item's `duration` in seconds, or `live`, once known. `confirmed` answers a ready check. Report
    again for each new cue and each new socket. An outdated cue gets `conflict`. Needs: membership.
    """

    cue: int
    status: PlayerStatus
    duration: float | None = None
    live: bool = False
    confirmed: bool = False
    trouble: Trouble | None = None
    page: str | None = None
    result: ClassVar[Any] = None


class NewPlayerKey(Struct, frozen=True, kw_only=True):
    key: str
    id: str


class PlayerKeyCreate(Command[NewPlayerKey], frozen=True, kw_only=True, tag="player_key.create"):
    """Get a password for a desktop player, which cannot be looked up later. Its room name is the room's
    id. It acts as you in this room, but can manage nothing. It ends with your membership, and with this
    login. Needs: membership.
    """

    result: ClassVar[Any] = NewPlayerKey


class Added(Struct, frozen=True, kw_only=True):
    media: str
    warning: str | None = None


class PlaylistAdd(Command[Added], frozen=True, kw_only=True, tag="playlist.add"):
    """Add an item at the end. If nothing is current, it becomes current, paused. If the list has played to
    its end, the item plays. The result has a `warning` if the link seems to hold a password, which all
    members can read. A `library:` url needs the right to use the library. Needs: playlist.add.
    """

    url: str
    title: str | None = None
    result: ClassVar[Any] = Added


class AddedMany(Struct, frozen=True, kw_only=True):
    media: list[str]
    warning: str | None = None


class AddItem(Struct, frozen=True, kw_only=True, omit_defaults=True):
    url: str
    title: str | None = None


class PlaylistAddMany(Command[AddedMany], frozen=True, kw_only=True, tag="playlist.add_many"):
    """Add several items as `playlist.add` would: all of them, or none. Needs: playlist.add."""

    items: Sequence[AddItem]
    result: ClassVar[Any] = AddedMany


class Removed(Struct, frozen=True, kw_only=True):
    removal: str | None = None


class PlaylistClear(Command[Removed], frozen=True, kw_only=True, tag="playlist.clear"):
    """Remove every item, the current one included. Needs: playlist.manage."""

    undoable: bool = False
    result: ClassVar[Any] = Removed


class PlaylistMove(Command[None], frozen=True, kw_only=True, tag="playlist.move"):
    """Put an item before another, or last if `before` is null. Needs: playlist.manage."""

    media: str
    before: str | None = None
    result: ClassVar[Any] = None


class PlaylistRemove(Command[Removed], frozen=True, kw_only=True, tag="playlist.remove"):
    """Remove an item. Without `playlist.manage`, only your own. If it is current, the next one takes over.
    Needs: playlist.add or playlist.manage.
    """

    media: str
    undoable: bool = False
    result: ClassVar[Any] = Removed


class PlaylistRename(Command[None], frozen=True, kw_only=True, tag="playlist.rename"):
    """Change an item's title. Without `playlist.manage`, only your own. Needs: playlist.add or
    playlist.manage.
    """

    media: str
    title: str
    result: ClassVar[Any] = None


class PlaylistRestore(Command[None], frozen=True, kw_only=True, tag="playlist.restore"):
    """Undo your own `undoable` removal, within 30 s. Without `playlist.manage`, only of your own items.
    They return to their places. One that was current is so again, where it was, unless the room has sought
    or changed its item since. Needs: playlist.add or playlist.manage.
    """

    removal: str
    result: ClassVar[Any] = None


class PlaylistShuffle(Command[None], frozen=True, kw_only=True, tag="playlist.shuffle"):
    """Put the current item first, and the others in a random order. Needs: playlist.manage."""

    result: ClassVar[Any] = None


class PollClose(Command[None], frozen=True, kw_only=True, tag="poll.close"):
    """End the voting. The totals are then final, and stay for a week. Needs: chat.moderate."""

    poll: str
    result: ClassVar[Any] = None


class CreatedPoll(Struct, frozen=True, kw_only=True):
    poll: str


class PollCreate(Command[CreatedPoll], frozen=True, kw_only=True, tag="poll.create"):
    """Ask the room a question. It replaces a closed poll, and gets `conflict` while one is open. Needs:
    chat.moderate.
    """

    question: str
    answers: Sequence[str]
    closes_at: int | None = None
    result: ClassVar[Any] = CreatedPoll


class PollRemove(Command[None], frozen=True, kw_only=True, tag="poll.remove"):
    """Erase the poll and its votes, whether or not it has closed. Needs: chat.moderate."""

    poll: str
    result: ClassVar[Any] = None


class PollVote(Message[None], frozen=True, kw_only=True, tag="poll.vote"):
    """Vote, or change your vote, while the poll is open. Its ack says that it is stored. Someone who is
    muted may vote, and a bot may not. Needs: membership.
    """

    poll: str
    answer: int | None
    result: ClassVar[Any] = None


class RoomDelete(Command[None], frozen=True, kw_only=True, tag="room.delete"):
    """Delete the room for everyone. Needs: being the owner."""

    result: ClassVar[Any] = None


class RoomTransfer(Command[None], frozen=True, kw_only=True, tag="room.transfer"):
    """Make another member the owner. You become a moderator. Needs: being the owner."""

    user: str
    result: ClassVar[Any] = None


class ScheduleCancel(Command[None], frozen=True, kw_only=True, tag="schedule.cancel"):
    """Call off the scheduled start, or stop showing one that failed. With neither, it changes nothing.
    Needs: playlist.manage.
    """

    result: ClassVar[Any] = None


class ScheduleSet(Command[None], frozen=True, kw_only=True, tag="schedule.set"):
    """Have an item play from its beginning at a time, in place of any earlier start. It also takes
    `playback.control`, and you must still have both when the time comes. Every member is shown the item's
    title. Needs: playlist.manage.
    """

    media: str
    at: int
    result: ClassVar[Any] = None


class SettingsUpdate(Command[None], frozen=True, kw_only=True, tag="settings.update"):
    """Change some of the room's settings. Those already inside stay, whatever the new limit or password.
    Opening a room that someone was removed from also turns `approval` on, unless you give it, or they were
    removed with `guard` false. Needs: settings.manage.
    """

    settings: SettingsChange
    result: ClassVar[Any] = None


class SubtitlesRemove(Command[None], frozen=True, kw_only=True, tag="subtitles.remove"):
    """Remove a subtitle track. Without `playlist.manage`, only if you added the track or its item. Needs:
    playlist.add or playlist.manage.
    """

    media: str
    track: str
    result: ClassVar[Any] = None


class StartedUploads(Struct, frozen=True, kw_only=True):
    media: list[str]


class NewFile(Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str
    size: int
    fingerprint: str


class UploadStart(Command[StartedUploads], frozen=True, kw_only=True, tag="upload.start"):
    """Add an item for each file, as `playlist.add_many` would, and set aside space for its parts. Needs:
    playlist.add.
    """

    files: Sequence[NewFile]
    result: ClassVar[Any] = StartedUploads


class IceServer(Struct, frozen=True, kw_only=True):
    """As `RTCPeerConnection` takes it."""

    urls: list[str]
    username: str
    credential: str


class SeatHeld(Struct, frozen=True, kw_only=True):
    seat: str
    seats: list[str]
    ice_servers: list[IceServer]


class VoiceJoin(Command[SeatHeld], frozen=True, kw_only=True, tag="voice.join"):
    """Take a seat in the call, in place of any that you had. Send `voice.stay` every 10 s to keep it.
    Needs: voice.talk.
    """

    result: ClassVar[Any] = SeatHeld


class VoiceLeave(Command[None], frozen=True, kw_only=True, tag="voice.leave"):
    """Give up your seat in the call, if you still have it. Needs: membership."""

    seat: str
    result: ClassVar[Any] = None


class VoiceSignal(Message[None], frozen=True, kw_only=True, tag="voice.signal"):
    """Send call set-up to one other seat. It may be lost, so repeat it until you are connected. Needs:
    voice.talk.
    """

    seat: str
    to: str
    attempt: int
    sdp: str
    candidates: Sequence[str] | UnsetType = UNSET
    result: ClassVar[Any] = None


class VoiceStay(Command[SeatHeld], frozen=True, kw_only=True, tag="voice.stay"):
    """Keep your seat in the call for 40 s more, and get fresh credentials for the relay. Needs:
    voice.talk.
    """

    seat: str
    result: ClassVar[Any] = SeatHeld


MAX_FRAME_BYTES = 262144


Resource = Literal[
    "bots",
    "chat",
    "chat_filter",
    "invites",
    "me",
    "members",
    "newcomers",
    "places",
    "playback",
    "playlist",
    "poll",
    "presence",
    "reactions",
    "readiness",
    "schedule",
    "settings",
    "skips",
    "typing",
    "uploads",
    "voice",
    "voice_setup",
    "waiting",
]


Data = (
    Bots
    | BlockList
    | Invites
    | Me
    | Members
    | Newcomers
    | Places
    | Playback
    | Playlist
    | CurrentPoll
    | Presence
    | Readiness
    | Schedule
    | Settings
    | SkipTally
    | Uploads
    | VoiceCall
    | Waiting
    | ChatMessage
    | ChatNote
    | ChatDeletion
    | ChatTombstone
    | Reaction
    | Typing
    | VoiceSetup
)


PUSHED: dict[Resource, Any] = {
    "bots": Bots,
    "chat": ChatMessage | ChatNote | ChatDeletion | ChatTombstone,
    "chat_filter": BlockList,
    "invites": Invites,
    "me": Me,
    "members": Members,
    "newcomers": Newcomers,
    "places": Places,
    "playback": Playback,
    "playlist": Playlist,
    "poll": CurrentPoll,
    "presence": Presence,
    "reactions": Reaction,
    "readiness": Readiness,
    "schedule": Schedule,
    "settings": Settings,
    "skips": SkipTally,
    "typing": Typing,
    "uploads": Uploads,
    "voice": VoiceCall,
    "voice_setup": VoiceSetup,
    "waiting": Waiting,
}


READ: dict[type, Resource] = {
    Bots: "bots",
    LatestMessages: "chat",
    BlockList: "chat_filter",
    Invites: "invites",
    Me: "me",
    Members: "members",
    Newcomers: "newcomers",
    Places: "places",
    Playback: "playback",
    Playlist: "playlist",
    CurrentPoll: "poll",
    Presence: "presence",
    Readiness: "readiness",
    Schedule: "schedule",
    Settings: "settings",
    SkipTally: "skips",
    Uploads: "uploads",
    VoiceCall: "voice",
    Waiting: "waiting",
}
