-- Keep nodes of release 0.1.0 from recognising any login
-- depends: 0028_language

-- migrate: apply
-- One that was frozen or cut off during the upgrade would go on reading by its own rules, under which a desktop
-- player's key outlives its membership. It reads this column for each request and each push.
ALTER TABLE logins RENAME only_permissions TO only_rights;

-- migrate: rollback
