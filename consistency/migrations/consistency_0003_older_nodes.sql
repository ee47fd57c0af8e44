-- Shut out nodes of release 0.1.0
-- depends: consistency_0002_home

-- migrate: apply
-- Such a node may have been frozen or cut off during the upgrade. Its polls and writes all read this column, so
-- it turns unready, caches nothing and commits nothing. Later releases check the schema for themselves.
ALTER TABLE consistency_epoch RENAME id TO epoch_id;

-- migrate: rollback
