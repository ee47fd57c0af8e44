-- Single sign-on
-- depends: 0019_timers

-- migrate: apply
ALTER TABLE users
    -- An account that has no password, and signs in at the provider.
    ADD sso boolean NOT NULL DEFAULT false,
    -- The provider's group made them an administrator, and so may unmake them.
    ADD admin_by_group boolean NOT NULL DEFAULT false;

-- When its holder last proved afresh, at the provider, who they are.
ALTER TABLE logins ADD confirmed_at timestamptz;

CREATE TABLE sso_identities (
    issuer text NOT NULL,
    subject text NOT NULL,
    user_id text NOT NULL UNIQUE REFERENCES users,
    signed_in_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (issuer, subject)
);

-- Below, subjects and sessions are hashed together with their issuer. A session is empty if none was named.
-- The provider's sessions that each login came from, or was confirmed in.
CREATE TABLE sso_sessions (
    login text NOT NULL REFERENCES logins ON DELETE CASCADE,
    subject text NOT NULL,
    session text NOT NULL,
    at timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (login, session)
);
CREATE INDEX ON sso_sessions (subject);
CREATE INDEX ON sso_sessions (session);

-- The last hour's logouts. The id is a hash of the token's.
CREATE TABLE sso_logouts (
    id text PRIMARY KEY,
    subject text NOT NULL,
    session text NOT NULL,
    at timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE INDEX ON sso_logouts (at);

-- The last hour's finished attempts.
CREATE TABLE sso_used_attempts (
    nonce text PRIMARY KEY,
    at timestamptz NOT NULL DEFAULT now()
);

-- What each attempt's state, nonce and verifier are derived with. It is made when it is first needed.
CREATE TABLE sso_key (
    one boolean PRIMARY KEY DEFAULT true CHECK (one),
    key bytea NOT NULL
);

-- migrate: rollback
