-- Users and their logins
-- depends:

-- migrate: apply
CREATE TABLE users (
    id text PRIMARY KEY,
    version bigint NOT NULL DEFAULT 0,
    kind text NOT NULL DEFAULT 'guest' CHECK (kind IN ('guest', 'account', 'bot')),
    name text NOT NULL,
    username text,
    -- The username in the form in which it is compared.
    username_key text UNIQUE,
    password_hash text,
    admin boolean NOT NULL DEFAULT false,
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

-- When a user or a room was last in use, to within an hour. Only the clean-up and the operator's lists read it.
CREATE TABLE last_seen (
    id text PRIMARY KEY,
    at timestamptz NOT NULL DEFAULT now()
);

-- Rooms whose chat may still hold the name of a user who deleted themselves.
CREATE TABLE names_to_erase (
    user_id text NOT NULL,
    room_id text NOT NULL,
    PRIMARY KEY (user_id, room_id)
);

CALL consistency_capture('users', 'UserAuthSecurity', '{id}', 'version', 'deleted = true');
CALL consistency_capture('logins', 'UserAuthSecurity', '{user_id}');

-- migrate: rollback
