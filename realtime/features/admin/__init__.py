"""What administrators and the command line can do to any user or room. It makes them no member."""

from realtime.engine.feature import Feature
from realtime.features.admin import first_run, operator, operator_log, search
from realtime.features.sso.signing_in import ADMIN_BY_GROUP

FEATURE = Feature(
    endpoints=[
        first_run.become_first_admin,
        search.list_users,
        search.list_rooms,
        operator_log.read_operator_log,
        operator.create_account_for_another,
        operator.reset_password,
        operator.allow_library,
        operator.deny_library,
        operator.ban_everywhere,
        operator.lift_ban,
        operator.close_room,
    ],
    listeners=[ADMIN_BY_GROUP.listener(first_run.note_admin_by_group)],
)
