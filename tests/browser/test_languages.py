"""Choosing a language, and what follows from it."""

import re

from playwright.async_api import expect

from tests.browser.test_club import PHONE

CATALOG = re.compile(r"/assets/(ar|es|zh-Hans)-[^/]*\.json$")


async def test_the_browser_chooses_and_the_picker_overrules_it(cluster, visit, media):
    viewer = await visit(cluster.a, locale="es-ES", **PHONE)
    page, fetched = viewer.page, []
    root = page.locator("html")
    page.on("request", lambda request: fetched.extend(CATALOG.findall(request.url)))
    await page.goto(viewer.base)
    await viewer.button("Iniciar sesión").click()
    await page.get_by_label("Nombre de usuario").fill("nadie")
    await page.get_by_label("Contraseña").fill("equivocada")
    await page.keyboard.press("Enter")
    await viewer.sees("El nombre de usuario o la contraseña son incorrectos.")
    assert fetched == ["es"]

    await viewer.open_room(media.url("clip.mp4"))
    box, error = page.locator(".composer textarea"), page.locator(".composer .form-error")
    for excess, words in ((1, "1 carácter"), (12_345, "12.345 caracteres")):
        await box.fill("x" * (4_000 + excess))
        await expect(error).to_contain_text(words)

    fetched.clear()
    await viewer.button("Cuenta").click()
    await page.get_by_label("Idioma").select_option("ar")
    await expect(root).to_have_attribute("lang", "ar")
    await viewer.show()
    await expect(root).to_have_attribute("dir", "rtl")
    await expect(page.locator(".seek")).to_have_css("direction", "ltr")
    await box.fill("x" * 4_002)
    await expect(error).to_contain_text("حرف")  # The dual, which has no figure.
    await expect(error).not_to_contain_text(re.compile("[2٢]"))
    assert set(fetched) == {"ar"}

    await page.route(CATALOG, lambda route: route.abort())
    await viewer.show()
    await expect(viewer.button("Account")).to_be_visible()
    await expect(root).to_have_attribute("lang", "en")
    await expect(root).to_have_attribute("dir", "ltr")


async def test_english_needs_no_catalog(cluster, visit):
    viewer = await visit(cluster.a, locale="fr-FR")
    fetched = []
    viewer.page.on("request", lambda request: fetched.extend(CATALOG.findall(request.url)))
    await viewer.page.goto(viewer.base)
    await expect(viewer.button("Create room")).to_be_visible()
    assert fetched == []
