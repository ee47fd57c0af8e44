"""Single sign-on by OpenID Connect."""

from realtime.engine.feature import Feature
from realtime.engine.jobs import Job
from realtime.features.accounts.lifecycle import USER_DELETED
from realtime.features.sso import ending, signing_in, store

FEATURE = Feature(
    endpoints=[
        signing_in.begin_sso,
        signing_in.sso_callback,
        signing_in.sign_in_by_sso,
        signing_in.confirm_by_sso,
        ending.back_channel_logout,
    ],
    jobs=[Job("single sign-on", ending.tidy, every=60)],
    listeners=[USER_DELETED.listener(store.forget_identity)],
)
