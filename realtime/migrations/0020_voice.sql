-- Voice calls, and the permission to talk in them
-- depends: 0019_timers

-- migrate: apply
-- The row stays when a call ends, so that its version goes on from there.
CREATE TABLE calls (
    room_id text PRIMARY KEY REFERENCES rooms,
    version bigint NOT NULL,
    seats jsonb NOT NULL
);

-- Members and moderators may talk by default. In a room with its own lists, they may if they may write.
UPDATE rooms SET role_permissions = jsonb_set(role_permissions, '{member,999}', '"voice.talk"')
WHERE role_permissions -> 'member' ? 'chat.send' AND NOT deleted;
UPDATE rooms SET role_permissions = jsonb_set(role_permissions, '{moderator,999}', '"voice.talk"')
WHERE role_permissions -> 'moderator' ? 'chat.send' AND NOT deleted;

-- migrate: rollback
