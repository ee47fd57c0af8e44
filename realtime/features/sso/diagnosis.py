"""What `matinee doctor` says about single sign-on."""

from collections.abc import AsyncIterator

from consistency import Finding
from realtime.access.tokens import new_secret
from realtime.config import Config
from realtime.errors import Refusal
from realtime.features.sso.provider import CALLBACK_PATH, LOGOUT_PATH, Provider, Trouble


async def _try_secret(provider: Provider) -> None:
    """With a code that does not exist. A provider that knows the client objects only to that."""
    try:
        await provider.redeem(new_secret(), new_secret() * 2)
    except Refusal as refusal:
        if isinstance(refusal, Trouble):
            raise


async def diagnose_sso(config: Config) -> AsyncIterator[Finding]:
    if not config.sso_issuer:
        return
    provider, site = Provider(config), config.public_url
    try:
        metadata = await provider.metadata.get(0)
        if not await provider.keys.get(0):
            raise Trouble("sso.misconfigured", "the provider publishes no keys")
        await _try_secret(provider)
    except Trouble as trouble:
        yield Finding("problem", f"Single sign-on does not work: {trouble.detail}. Check the --sso options.")
        return
    yield Finding(
        "ok",
        f"{metadata.issuer} answers, and did not refuse the client secret. "
        f"It must allow the redirect URI {site}{CALLBACK_PATH}.",
    )
    if metadata.backchannel_logout_supported:
        yield Finding("ok", f"It offers back-channel logout: give it the URI {site}{LOGOUT_PATH}.")
    else:
        hours = f"{config.sso_login_hours:g}"
        yield Finding(
            "warning", f"It offers no back-channel logout, so a login lasts its full {hours} hours."
        )
