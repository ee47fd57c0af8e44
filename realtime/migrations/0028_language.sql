-- Markers in place of the English names and titles that the server made up
-- depends: 0019_timers

-- migrate: apply
UPDATE users SET name = '[deleted-user]' WHERE deleted;

-- The chat's own job then renames their messages, a room at a time.
INSERT INTO names_to_erase (user_id, room_id)
SELECT DISTINCT users.id, room_id FROM chat_events JOIN users ON users.id = data -> 'user' ->> 'id'
WHERE users.deleted AND data -> 'user' ->> 'name' = 'Deleted user'
ON CONFLICT DO NOTHING;

UPDATE media SET title = '[local-file]' WHERE title = 'Local file' AND url LIKE 'local:%';
UPDATE media SET title = '[library-film]' WHERE title = 'Film from the library' AND url LIKE 'library:%';

-- migrate: rollback
