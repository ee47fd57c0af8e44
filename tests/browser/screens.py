"""Every screen of the page, in the order of a tour.

What people write here is not English, so that any English on a translated screen is the page's own.
"""

import asyncio
import time
from dataclasses import dataclass
from pathlib import Path

from tests.accounts.people import PASSWORD, operator
from tests.browser.media_host import MediaHost
from tests.browser.test_chat import add_lines
from tests.browser.test_sign_on import at_provider
from tests.browser.test_uploads import drop, hold_parts
from tests.library.helpers import promote_viewer
from tests.subtitles.samples import srt
from tests.support.api import Api, Room
from tests.support.nodes import LocalNode
from tests.voice.seats import pass_time

ROOM = "Cinéclub Lumière"
MENU = ".popover:popover-open"
# The headless shell has no microphone.
SILENT_MICROPHONE = """navigator.mediaDevices.getUserMedia = async () =>
    new AudioContext().createMediaStreamDestination().stream; null"""


@dataclass
class Site:
    node: LocalNode
    sso_url: str
    database_url: str
    api: Api
    media: MediaHost
    film: Path


async def arriving(tour, site):
    host = await site.api.guest(site.node, "Amélie")
    room = await host.create_room(ROOM, approval=True)
    await host.command(room, "attendance.keep", keep=True)
    await host.command(room, "playlist.add", url=site.media.url("clip.mp4"), title="Nosferatu")
    window = await tour.window(site.node)

    await window.go("/#setup=x")
    await window.stop("Welcome to your Matinee")
    await window.go("/r/x")
    await window.stop("This room cannot be opened")
    await window.press("Sign in")
    await window.fill("Username", "nadie")
    await window.fill("Password", PASSWORD)
    await window.turn_to("Sign in", ".form-error")
    await window.turn_to("Create an account", "[autocomplete=new-password]")

    await window.page.route("**/door", lambda route: route.abort())
    await window.go(f"/r/{room.id}#invite={room.code}")
    await window.stop("Trying to reach the room")
    await window.page.unroute("**/door")
    await window.stop("Already a member? Sign in")
    await window.fill("Your name", "Inés")
    await window.press("room::Join")
    await window.stop("Waiting to be let in")

    me = (await window.viewer.api("GET", "sessions/current"))["user"]["id"]
    await host.command(room, "member.approve", user=me)
    await host.command(room, "member.timeout", user=me, seconds=600)
    await window.page.reload()
    await window.stop("muted", ".composer-muted")
    await window.glance("Leave the room")
    await window.open("Account")
    await window.turn_to("Sign out", ".button-danger")
    await window.close()
    await host.command(room, "member.kick", user=me)
    await window.stop("You were removed from this room")
    await host.command(room, "member.ban", user=me)
    await window.page.reload()
    await window.stop("You were banned from this room")
    room = await host.create_room(ROOM)
    await window.viewer.api("POST", f"rooms/{room.id}/join", {"invite": room.code})
    await host.command(room, "room.delete")
    await window.go(f"/r/{room.id}")
    await window.stop("This room was deleted")
    await operator(site.node).ban(me)
    await window.page.reload()
    await window.stop("You are banned from this server")


async def new_host(tour, site, **settings):
    window = await tour.window(site.node)
    host = window.viewer
    host.user = (await host.api("POST", "guests", {"name": "Amélie"}))["user"]["id"]
    created = await host.api("POST", "rooms", {"name": ROOM, "settings": settings})
    host.room, host.invite = created["room"]["id"], created["invite"]["code"]
    return window


async def hosting(tour, site):
    window = await new_host(tour, site, join_policy="open", listed=True)
    host = window.viewer
    await host.api("POST", "accounts", {"username": f"amelie_{tour.name}", "password": PASSWORD})
    await promote_viewer(host, site.database_url)
    room = Room(host.room, host.invite, "")
    people = {name: await site.api.member(site.node, room, name) for name in ("Omar", "Mei", "Ivo", "ليلى")}
    await host.command("attendance.keep", keep=True)
    await host.show()
    await window.stop("What shall we watch?")
    await adding(window, site)
    await watching(window, site)
    await chatting(window, site, room, people)
    await teaching(window)
    await managing(window, site, room, people)
    await uploading(window, site)
    await administering(window)


async def adding(window, site):
    await window.glance("Copy invite link", "svg[role=img]")
    await window.open("Add from the library", ".library-body li")
    await window.fill("Search the library", "zzz")
    await window.stop("Nothing has that name")
    await window.top.get_by_role("searchbox").fill("")
    await window.close()
    await window.fill("Video URL", f"{site.media.url('Faust.mp4')}?token=abcdefgh12345678\nzzz")
    await window.glance("Add", ".review-list")
    await window.fill("Video URL", "")
    await window.press("Account")
    await window.press("Open in a desktop player")
    await window.turn_to("Make a key", ".desktop-keys")
    await window.close()


async def watching(window, site):
    host = window.viewer
    await host.command("playlist.add", url=site.media.url("zzz.mp4"), title="Faust")
    await window.stop("Skip for everyone")
    url = site.media.url("index.mpd")
    item = (await host.command("playlist.add", url=url, title="Nosferatu"))["media"]
    await host.api("POST", f"rooms/{host.room}/media/{item}/subtitles?label=Deutsch", srt("Hallo").encode())
    await host.command("playback.select", media=item)
    await host.command("playback.pause", media=item)
    await host.until_video()
    await window.tab("playlist", ".entry")
    await window.glance("Sound and picture", MENU)
    await window.press("Subtitles")
    await window.top.get_by_role("radio", name="Deutsch").check()
    await window.stop("Subtitles", ".subtitle-offset")
    await window.turn_to("Add or remove…", ".subtitle-tracks")
    await window.close()
    await window.glance("Waiting for viewers")
    await window.glance("Clear the playlist")
    await window.page.locator(".entry").first.hover()
    await window.glance("Rename {title}")
    await host.command("playback.ready_check", media=item)
    await window.stop("Ready to watch?")
    await host.command("playback.pause", media=item)


async def chatting(window, site, room, people):
    host, omar = window.viewer, people["Omar"]
    said = await people["ليلى"].command(room, "chat.send", text="مساء الخير! 0:05")
    await omar.command(room, "chat.send", text="@Amélie ||Orlok||", mentions=[host.user], reply_to=said["id"])
    await host.command("chat.pin", text="Bienvenue à tous")
    await host.command("chat.slow_mode", seconds=5)
    await window.tab("chat", ".quote")
    await window.glance("Emoji", ".emoji-grid button")
    await window.glance("React", MENU)
    message = window.page.locator(".message").last
    await message.focus()
    await window.glance("Delete message from {name}: {start}", name="Omar")
    await message.focus()
    await window.press("Reply to {name}: {start}", name="Omar")
    await window.page.keyboard.type("@")
    await window.stop("People to mention", ".suggestions")
    await window.fill("Message", "")
    await window.press("Cancel reply")

    await window.press("Full screen")
    await window.turn_to("Show chat", ".screen-chat")
    await window.page.evaluate("document.exitFullscreen()")

    await omar.command(room, "voice.join")
    await pass_time(site.database_url, -3600, room.id)  # He has no page to renew his seat.
    await host.peek(SILENT_MICROPHONE)
    await window.turn_to("Join voice", ".voice-faces li")
    await window.glance("Who is in the call", ".voice-person .slider")
    await window.press("Leave voice")


async def teaching(window):
    host = window.viewer
    await window.open("Polls, schedule and attendance", ".poll-inputs")
    await window.turn_to("noun::Schedule", "[type=datetime-local]")
    await window.turn_to("Attendance", ".attendance")
    await window.glance("Erase all")
    await window.close()
    await host.command("poll.create", question="Murnau ou Lang ?", answers=["Murnau", "Lang"])
    await window.top.get_by_role("button", name="Murnau").click()
    await window.stop("Poll", ".poll [aria-pressed=true]")
    await window.open("Remove poll")
    await window.press("Remove poll")
    item = (await host.read("playback"))["media"]
    await host.command("schedule.set", media=item, at=int(time.time() + 3600) * 1000)
    await window.stop("Hide countdown")
    await host.command("schedule.cancel")


async def managing(window, site, room, people):
    host = window.viewer
    await host.command("member.role", user=people["Mei"].id, role="moderator")
    await people["Mei"].command(room, "invite.create", label="Cousins", uses=5, expires_in=3600)
    await people["Mei"].command(room, "bot.create", name="Futura", permissions=["chat.moderate"])
    await host.command("member.timeout", user=people["Ivo"].id, seconds=600)
    await window.tab("people", ".person")
    await window.open("Manage {name}", ".permission-checks", name="Mei")
    await window.glance("Make owner")
    await window.glance("person::Remove", ".effects bdi")
    await window.glance("person::Mute")
    await window.top.get_by_role("combobox").select_option("member")
    await window.glance("Save", ".effects bdi")
    await window.close()

    await host.command("member.ban", user=people["Omar"].id, guard=False)
    await window.page.locator("#tab-chat").click()
    await window.page.locator(".message").last.focus()
    await window.open("Moderate {name}", ".person-buttons", name="Omar")
    await window.glance("Delete their messages")
    await window.close()

    await window.open("Room settings", "form")
    await window.glance("Delete room")
    await window.turn_to("Roles", ".role-table")
    await window.turn_to("Invites", ".person")
    await window.turn_to("Chat", "textarea")
    await window.turn_to("people::Muted", ".person:has-text('Ivo')")
    await window.turn_to("people::Removed", ".person:has-text('Omar')")
    await window.press("Bots")
    await window.fill("Bot's name", "Maria")
    await window.glance("Make bot", "[readonly]")
    await window.stop("Bots", ".person:has-text('Maria')")
    await window.glance("Revoke")
    await window.turn_to("History", "li:has-text('Mei')")
    await window.close()

    await host.command("newcomers.configure", approval=True)
    await site.api.member(site.node, room, "Noor")
    await host.command("settings.update", settings={"approval": True})
    for name in ("Kofi", "Yuki"):
        await (await site.api.guest(site.node, name)).join(room, invite=None)
    await window.glance("{count, number} waiting", ".person:has-text('Yuki')")
    await window.stop("waiting", ".join-requests")


async def uploading(window, site):
    host = window.viewer
    await hold_parts(host)
    await window.page.locator("#tab-playlist").click()
    await drop(host, {"Metropolis.mkv": await asyncio.to_thread(site.film.read_bytes), "zzz.jpg": b"x"})
    await window.stop("Everyone has their own copy")
    await window.turn_to("Upload", ".upload-line")
    await window.page.locator(".entry").last.hover()
    await window.open("Remove {title}", title="Metropolis")
    await window.press("Delete")
    await window.stop("Undo")


async def administering(window):
    await window.go("/")
    await window.stop("My rooms")
    await window.open("Account")
    for entry in ("Change name", "Change password", "Sign out everywhere", "Delete account"):
        await window.turn_to(entry, "form")
        await window.close()
        await window.press("Account")
    await window.turn_to("Administration", "ul.admin-list li")
    for action in ("New account", "Reset password", "Ban", "Close room"):
        await window.turn_to(action, "form")
        await window.press("Cancel")


async def signing_on(tour, site):
    window = await tour.window(site.sso_url)
    await window.go("/#setup=x")
    await window.stop("Use single sign-on")
    await window.go("/#sso&error=access_denied")
    await window.stop("The sign-in did not work")
    await window.close()
    await window.open("Sign in")
    await window.press("Use single sign-on")
    await at_provider(window.viewer, f"ines_{tour.name}")
    await window.press("Account")
    await window.turn_to("Delete account", ".sign-on")


async def returning(tour, site):
    window = await new_host(tour, site)
    host = window.viewer
    await add_lines(site, host, 450)
    await host.command("chat.send", text="Oui", reply_to="id1")
    await host.show()
    await window.page.locator("button.quote").click()
    await window.stop("Earlier message")
    await window.close()
    await host.api("DELETE", "sessions/current")
    await window.stop("You were signed out")
    await window.find("link", "Go to the front page").click()
    await window.stop("Your name")


LEGS = [arriving, hosting, signing_on, returning]
