-- Users and their logins
-- depends:

-- migrate: apply
CREATE TABLE users (
    id text PRIMARY KEY,
    version bigint NOT NULL DEFAULT 0,
    kind text NOT NULL DEFAULT 'guest' CHECK (kind IN ('guest', 'account', 'bot')),
    name text NOT NULL,
    banned boolean NOT NULL DEFAULT false,
    deleted boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL DEFAULT now()
);

-- The id is a hash of the token. A login may be limited to one room, and there to some permissions.
CREATE TABLE logins (
    id text PRIMARY KEY,
    user_id text NOT NULL REFERENCES users,
    only_room text,
    only_permissions text[],
    expires_at timestamptz,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON logins (user_id);

CALL consistency_capture('users', 'UserAuthSecurity', '{id}', 'version', 'deleted = true');
CALL consistency_capture('logins', 'UserAuthSecurity', '{user_id}');

-- migrate: rollback
