-- Rooms, their members and their invites
-- depends: 0001_accounts

-- migrate: apply
CREATE TABLE rooms (
    id text PRIMARY KEY,
    version bigint NOT NULL DEFAULT 0,
    deleted boolean NOT NULL DEFAULT false,
    name text NOT NULL,
    join_policy text NOT NULL DEFAULT 'invite' CHECK (join_policy IN ('invite', 'open')),
    approval boolean NOT NULL DEFAULT false,
    listed boolean NOT NULL DEFAULT false,
    max_members integer NOT NULL DEFAULT 1000,
    newcomer_role text NOT NULL DEFAULT 'member' CHECK (newcomer_role IN ('viewer', 'member')),
    -- Only the roles that differ from the global defaults.
    role_permissions jsonb NOT NULL DEFAULT '{}',
    password_hash text,
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE room_access (
    room_id text PRIMARY KEY REFERENCES rooms,
    version bigint NOT NULL DEFAULT 0,
    member_count integer NOT NULL DEFAULT 0
);

CREATE TABLE invites (
    id text PRIMARY KEY,
    room_id text NOT NULL REFERENCES rooms,
    code text NOT NULL UNIQUE,
    label text NOT NULL DEFAULT '',
    created_by text NOT NULL REFERENCES users,
    uses integer,
    used integer NOT NULL DEFAULT 0,
    expires_at timestamptz,
    approval boolean NOT NULL DEFAULT false,
    revoked boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    -- The place in the room's log of its last change.
    seq bigint NOT NULL DEFAULT 0
);
CREATE INDEX ON invites (room_id);

-- A row stays when its person goes, so that its versions go on from there if they return.
CREATE TABLE members (
    room_id text NOT NULL REFERENCES rooms,
    user_id text NOT NULL REFERENCES users,
    membership_version bigint NOT NULL DEFAULT 0,
    permission_version bigint NOT NULL DEFAULT 0,
    -- The version of the room's Access that last concerned this person.
    access_stamp bigint NOT NULL DEFAULT 0,
    status text NOT NULL DEFAULT 'left' CHECK (status IN ('member', 'waiting', 'left', 'kicked', 'banned')),
    role text NOT NULL DEFAULT 'member' CHECK (role IN ('viewer', 'member', 'moderator', 'owner')),
    granted text[] NOT NULL DEFAULT '{}',
    revoked text[] NOT NULL DEFAULT '{}',
    -- Set by a kick and cleared only by an approval, so that leaving the queue does not shed it.
    needs_approval boolean NOT NULL DEFAULT false,
    invite_id text,
    -- For a bot, the member whose rights it borrows.
    maker text,
    since timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (user_id, room_id)
);
-- Every index that starts with the room is partial. A plan made while rooms were small would otherwise use one
-- to look for a single person, and read the whole room each time once it had filled.
CREATE INDEX ON members (room_id, access_stamp) WHERE access_stamp > 0;
CREATE INDEX ON members (room_id, status, since, user_id) WHERE status <> 'left';
CREATE INDEX ON members (room_id, since, user_id) WHERE status = 'left';
CREATE INDEX ON members (room_id) WHERE maker IS NOT NULL;

CREATE TABLE audit_trail (
    room_id text NOT NULL REFERENCES rooms,
    seq bigint NOT NULL,
    at timestamptz NOT NULL DEFAULT clock_timestamp(),
    actor text NOT NULL,
    action text NOT NULL,
    target text,
    details jsonb NOT NULL,
    PRIMARY KEY (room_id, seq)
);

-- Who is connected where. Live nodes write it all again if a crash empties it.
CREATE UNLOGGED TABLE presence_leases (
    id text PRIMARY KEY,
    renewed_at timestamptz NOT NULL DEFAULT now()
);
CREATE UNLOGGED TABLE presence (
    room_id text NOT NULL,
    user_id text NOT NULL,
    lease text NOT NULL REFERENCES presence_leases ON DELETE CASCADE,
    PRIMARY KEY (room_id, user_id, lease)
);
CREATE UNLOGGED TABLE presence_versions (
    room_id text PRIMARY KEY,
    version bigint NOT NULL
);

CALL consistency_capture('rooms', 'RoomSettings', '{id}', 'version', 'deleted = true');
CALL consistency_capture('room_access', 'Access', '{room_id}', 'version', 'version = version');
CALL consistency_capture('members', 'Permission', '{room_id,user_id}', 'permission_version', 'status = ''left''');
CALL consistency_capture('members', 'RoomMembership', '{room_id,user_id}', 'membership_version', 'status = ''left''');
CALL consistency_capture('invites', 'Access', '{room_id}');
-- The list's version is its highest `seq`, so a row that is deleted by hand must stay too.
CREATE TRIGGER consistency_tombstone BEFORE DELETE ON invites
FOR EACH ROW WHEN (current_setting('consistency.coordinated', true) IS DISTINCT FROM 'on')
EXECUTE FUNCTION consistency_keep_tombstone('revoked = true', 'id');

-- migrate: rollback
