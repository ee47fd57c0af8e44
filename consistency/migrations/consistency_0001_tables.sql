-- The epoch, the logs, receipts and change capture
-- depends:

-- migrate: apply
CREATE TABLE consistency_epoch (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    id text NOT NULL,
    replid text,
    draining boolean NOT NULL DEFAULT false,
    stream text NOT NULL,
    home text NOT NULL DEFAULT '' -- Where the row was last in use: a copy of it finds itself elsewhere.
);
INSERT INTO consistency_epoch (id, stream)
VALUES (left(md5(gen_random_uuid()::text), 16), left(md5(gen_random_uuid()::text), 16));

CREATE UNLOGGED TABLE consistency_nodes (
    id text PRIMARY KEY,
    replid text,
    seen_at timestamptz NOT NULL
);

CREATE UNLOGGED TABLE consistency_rates (
    key text PRIMARY KEY,
    full_at timestamptz NOT NULL
);

CREATE TABLE consistency_log_heads (
    log text PRIMARY KEY,
    head bigint NOT NULL,
    latest jsonb NOT NULL
) WITH (fillfactor = 70);

CREATE TABLE consistency_log (
    log text NOT NULL,
    seq bigint NOT NULL,
    topic text NOT NULL,
    prev bigint NOT NULL,
    payload bytea NOT NULL,
    at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (log, seq)
);
CREATE INDEX ON consistency_log (at);

CREATE TABLE consistency_receipts (
    scope text NOT NULL,
    request text NOT NULL,
    digest bytea NOT NULL,
    result bytea NOT NULL,
    attempt text NOT NULL,
    at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (scope, request)
);
CREATE INDEX ON consistency_receipts (at);

CREATE TABLE consistency_changes (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    domain text NOT NULL,
    key text[] NOT NULL
);
CREATE INDEX ON consistency_changes ((key[1]), id);

CREATE FUNCTION consistency_key(item jsonb, columns text[]) RETURNS text[] LANGUAGE sql IMMUTABLE AS $$
    SELECT array_agg(item ->> name ORDER BY place) FROM unnest(columns) WITH ORDINALITY AS wanted (name, place)
$$;

-- Arguments: the domain, its version column ('' in a table that only feeds it), then the key columns.
CREATE FUNCTION consistency_note_change() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    old_key text[] := CASE WHEN TG_OP <> 'INSERT' THEN consistency_key(to_jsonb(OLD), TG_ARGV[2:]) END;
    new_key text[] := CASE WHEN TG_OP <> 'DELETE' THEN consistency_key(to_jsonb(NEW), TG_ARGV[2:]) END;
    version_column text := TG_ARGV[1];
BEGIN
    IF version_column <> '' THEN
        IF old_key <> new_key THEN
            RAISE EXCEPTION 'the key of a row in % cannot change: delete the row and insert another', TG_TABLE_NAME;
        END IF;
        NEW := jsonb_populate_record(NEW, jsonb_build_object(
            version_column, coalesce((to_jsonb(OLD) ->> version_column)::bigint, 0) + 1));
    END IF;
    INSERT INTO consistency_changes (domain, key)
    SELECT DISTINCT TG_ARGV[0], changed FROM (VALUES (old_key), (new_key)) AS keys (changed) WHERE changed IS NOT NULL;
    RETURN coalesce(NEW, OLD);
END
$$;

-- Arguments: the assignments that mark a row as gone, then the key columns.
CREATE FUNCTION consistency_keep_tombstone() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('UPDATE %s SET %s WHERE %s', TG_RELID::regclass, TG_ARGV[0], (
        SELECT string_agg(format('%I = %L', name, to_jsonb(OLD) ->> name), ' AND ') FROM unnest(TG_ARGV[1:]) AS name));
    RAISE NOTICE 'the row in % was marked as gone, not removed, so that its version never goes back', TG_TABLE_NAME;
    RETURN NULL;
END
$$;

CREATE FUNCTION consistency_refuse_truncate() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'TRUNCATE would hide the change to % from every cache: use DELETE', TG_TABLE_NAME;
END
$$;

-- Watches a table for changes by other programs. Give the version column and the tombstone for a domain's
-- own table, and neither for a table whose rows only feed the domain's views.
CREATE PROCEDURE consistency_capture(
    watched regclass, domain_name text, key_columns text[], version_column text DEFAULT '', tombstone text DEFAULT ''
) LANGUAGE plpgsql AS $$
DECLARE
    keys text := (SELECT string_agg(quote_literal(name), ', ') FROM unnest(key_columns) AS name);
    outside text := 'FOR EACH ROW WHEN (current_setting(''consistency.coordinated'', true) IS DISTINCT FROM ''on'')';
BEGIN
    EXECUTE format(
        'CREATE OR REPLACE TRIGGER %I BEFORE INSERT OR UPDATE %s ON %s %s EXECUTE FUNCTION consistency_note_change(%L, %L, %s)',
        'consistency_' || domain_name, CASE WHEN version_column = '' THEN 'OR DELETE' END, watched, outside,
        domain_name, version_column, keys);
    IF version_column <> '' THEN
        EXECUTE format(
            'CREATE OR REPLACE TRIGGER consistency_tombstone BEFORE DELETE ON %s %s EXECUTE FUNCTION consistency_keep_tombstone(%L, %s)',
            watched, outside, tombstone, keys);
    END IF;
    EXECUTE format(
        'CREATE OR REPLACE TRIGGER consistency_truncate BEFORE TRUNCATE ON %s EXECUTE FUNCTION consistency_refuse_truncate()',
        watched);
END
$$;

-- migrate: rollback
