import re

from playwright.async_api import expect

from tests.support.nodes import sql

MARKUP = "<img src=x onerror=\"throw Error('ran')\"> <b>שלום</b> javascript:alert(1) https://a.example/x?y=1."


def history(viewer):
    return viewer.page.get_by_role("log", name="Chat history")


async def add_lines(cluster, host, count):
    """To an empty chat: "first", and then "line 1" with the id "id1", and so on."""
    sent = await host.command("chat.send", text="first")
    await sql(
        cluster.database_url,
        """WITH copies AS (
            INSERT INTO chat_events (room_id, seq, prev, kind, id, data)
            SELECT room_id, seq + n, seq + n - 1, kind, 'id' || n,
                   replace(replace(data::text, 'first', 'line ' || n), $3, 'id' || n)::json
            FROM chat_events, generate_series(1, $2) AS n WHERE room_id = $1 RETURNING seq
        ) UPDATE consistency_log_heads SET head = head + $2, latest = jsonb_build_object('chat', head + $2)
        WHERE log = 'room:' || $1""",
        host.room,
        count,
        sent["id"],
    )


async def test_talking_reacting_and_moderating_in_full_screen_too(cluster, visit, media):
    host, guest = await visit(cluster.a), await visit(cluster.b)
    [item] = await host.open_room(media.url("clip.mp4"))
    await guest.enter(host)

    await guest.say(MARKUP)
    await expect(history(host).locator(".message-text")).to_have_text(MARKUP)
    await expect(history(host).get_by_role("link")).to_have_attribute("href", "https://a.example/x?y=1")
    await expect(history(host).locator("img, b")).to_have_count(0)

    for position in (10, 20, 65):
        await host.command("playback.seek", media=item, position=position)
    await expect(history(guest).locator(".chat-note")).to_have_text(["Host jumped to 1:05"])
    await guest.button("2 earlier").click()
    await guest.sees("Host jumped to 0:10")

    await guest.button("Full screen").click()
    await expect(guest.button("Show chat")).to_be_visible()
    player = guest.page.get_by_role("region", name="Player")
    await host.say("Watch this bit")
    await expect(player.get_by_role("log")).to_have_text("Host Watch this bit")
    await host.button("React").click()
    await host.button("Laugh").click()
    await guest.saw("Host: Laugh")
    await expect(player.locator(".reactions")).to_be_attached()
    await guest.button("Show chat").click()
    await player.get_by_role("textbox", name="Message").press_sequentially("ok, fine\n")
    await host.sees("ok, fine")
    assert guest.playback_commands == []
    await expect(player.get_by_role("button", name="Delete message")).to_have_count(2)

    # By keyboard alone: from the box to the newest message, and up past the notes to the first.
    await host.page.get_by_role("textbox", name="Message").focus()
    for key in ("Shift+Tab", "ArrowUp", "ArrowUp", "ArrowUp", "Enter"):
        await host.page.keyboard.press(key)
    await host.button("Delete").press("Enter")
    await expect(player).to_contain_text("Message deleted")
    await expect(guest.page.get_by_text("onerror")).to_have_count(0)
    await expect(history(host)).to_be_focused()


async def test_reading_back_keeps_the_readers_place(cluster, visit):
    host = await visit(cluster.a)
    await host.create_room()
    await add_lines(cluster, host, 130)
    await host.show()

    def line(number):
        return history(host).get_by_text(re.compile(f"^line {number}$"))

    await expect(line(130)).to_be_in_viewport()
    await expect(line(30)).to_have_count(0)
    await history(host).press("Home")
    await expect(host.button("Latest messages")).to_be_visible()
    await host.button("Show earlier messages").click()
    await expect(history(host).locator(".message")).to_have_count(131)
    await expect(host.button("Show earlier messages")).to_have_count(0)
    await host.command("chat.send", text="line 131")
    await expect(line(131)).to_be_attached()
    await expect(line(31)).to_be_in_viewport()
    await host.button("Latest messages").click()
    await expect(line(131)).to_be_in_viewport()


async def test_a_host_deletes_a_run_of_someones_notes_on_a_phone(cluster, visit, media):
    host = await visit(cluster.a, viewport={"width": 375, "height": 700}, has_touch=True, is_mobile=True)
    guest = await visit(cluster.b)
    [item] = await host.open_room(media.url("clip.mp4"))
    await guest.enter(host)
    await host.command("playback.seek", media=item, position=1)
    await expect(history(guest).locator(".chat-note")).to_have_text(["Host jumped to 0:01"])
    await expect(history(guest).get_by_role("button", name="Delete notes")).to_have_count(0)
    await guest.api("PATCH", "users/me", {"name": "Something rude"})
    for position in (2, 3):
        await guest.command("playback.seek", media=item, position=position)
    await expect(host.button("2 earlier")).to_be_visible()

    await host.button("Delete notes about Something rude").tap()
    await host.sees("Delete these 2 notes?")
    await host.button("Delete").tap()
    for viewer in (host, guest):
        notes = history(viewer).locator(".chat-note")
        await expect(notes).to_have_text(["Host jumped to 0:01", "2 messages deleted"])


async def test_only_a_host_sees_which_muted_member_moved_playback(cluster, visit, media):
    host, guest = await visit(cluster.a), await visit(cluster.b)
    [item] = await host.open_room(media.url("clip.mp4"))
    await guest.enter(host)
    user = (await guest.api("PATCH", "users/me", {"name": "Something rude"}))["id"]
    await host.command("member.mute", user=user)
    await guest.command("playback.seek", media=item, position=2)
    await expect(history(host).locator(".chat-note")).to_have_text(["Something rude jumped to 0:02"])
    await expect(history(guest).locator(".chat-note")).to_have_text(["Someone jumped to 0:02"])
