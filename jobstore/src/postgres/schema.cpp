#include "postgres/schema.hpp"

#include <tickwork/job_store.hpp>
#include <tickwork/record_codec.hpp>

namespace tickwork::postgres {
namespace {

static_assert(static_cast<int>(RecordKind::job) == 0 && static_cast<int>(RecordKind::trigger) == 1 &&
                  static_cast<int>(RecordKind::request) == 8 && Transaction::max_ids == 8192,
              "the SQL below has these numbers in it");
static_assert(format_version == 1, "a new format of the records needs a new schema_format too");

constexpr const char* tables_sql = R"sql(
CREATE TABLE tickwork_format (version integer NOT NULL, channel text NOT NULL);

-- Keys and texts are bytes, so that neither the database's encoding nor its collation has a say.
CREATE TABLE records (
  version bigint NOT NULL,
  due bigint,
  rank bigint,  -- The priority, negated.
  kind smallint NOT NULL,
  key_group bytea NOT NULL,
  key_name bytea NOT NULL,
  gate bytea,
  type bytea,
  owner bytea,
  calendar bytea,
  definition bytea NOT NULL,
  state bytea NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0.005, autovacuum_vacuum_threshold = 2000, autovacuum_vacuum_cost_delay = 1,
        autovacuum_vacuum_cost_limit = 2000, vacuum_index_cleanup = on, vacuum_truncate = off);
CREATE INDEX records_waiting ON records (gate, type, rank, due) WHERE due IS NOT NULL;
CREATE INDEX records_by_owner ON records (owner, key_group, key_name) WHERE owner IS NOT NULL;
CREATE INDEX records_by_calendar ON records (calendar, key_group, key_name) WHERE calendar IS NOT NULL;

-- Sums to the number of jobs and triggers. Each commit adds rows of its own, and so waits for no other.
CREATE TABLE tallies (jobs bigint NOT NULL, triggers bigint NOT NULL)
  WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000, vacuum_truncate = off);

CREATE TABLE runs (
  id bigint PRIMARY KEY,
  end_time bigint NOT NULL,
  outcome smallint NOT NULL,
  job bytea NOT NULL,
  fire_id bytea NOT NULL,
  run bytea NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0.05, vacuum_truncate = off);
CREATE TABLE runs_dropped (up_to bigint NOT NULL);
INSERT INTO runs_dropped VALUES (0);

CREATE SEQUENCE ids INCREMENT 8192;
CREATE SEQUENCE versions;
CREATE SEQUENCE run_ids;
CREATE SEQUENCE request_ids;

CREATE VIEW readable_records AS
SELECT (ARRAY['job', 'trigger', 'firing', 'failure', 'gate', 'calendar', 'pause', 'node', 'request',
              'rejection'])[kind + 1] AS kind,
       convert_from(key_group, 'UTF8') AS key_group, convert_from(key_name, 'UTF8') AS key_name,
       to_timestamp(due / 1e6) AS due, convert_from(definition, 'UTF8') AS definition,
       CASE kind WHEN 8 THEN encode(state, 'escape') ELSE convert_from(state, 'UTF8') END AS state
FROM records;
CREATE VIEW readable_runs AS SELECT id, convert_from(run, 'UTF8') AS run FROM runs;

-- Two long keys would not fit in one index entry.
CREATE FUNCTION shortened(tag bytea) RETURNS bytea LANGUAGE sql IMMUTABLE
AS 'SELECT CASE WHEN length(tag) > 200 THEN sha256(tag) ELSE tag END';

CREATE TYPE found_record AS (
  kind smallint, key_group bytea, key_name bytea, version bigint, location tid, definition bytea, state bytea);

-- A producer needs the right to call these, and none to any table.
CREATE FUNCTION enqueue_bytes(request bytea) RETURNS void LANGUAGE sql SECURITY DEFINER SET search_path FROM CURRENT
AS $$
  INSERT INTO records (version, kind, key_group, key_name, definition, state)
  VALUES (nextval('versions'), 8, '', convert_to(lpad(to_hex(nextval('request_ids')), 16, '0'), 'UTF8'), '', request);
  SELECT pg_notify(channel, '') FROM tickwork_format;
$$;
CREATE FUNCTION enqueue(request text) RETURNS void LANGUAGE sql SECURITY DEFINER SET search_path FROM CURRENT
AS $$ SELECT enqueue_bytes(convert_to(coalesce(request, 'null'), 'UTF8')) $$;
REVOKE ALL ON FUNCTION enqueue, enqueue_bytes FROM PUBLIC;
)sql";

constexpr const char* indexes_since_format_2_sql = R"sql(
-- An index compares one value in half the time of three. No group holds a NUL, so the order is the same.
CREATE FUNCTION full_key(kind smallint, key_group bytea, key_name bytea) RETURNS bytea LANGUAGE sql IMMUTABLE
AS $$ SELECT int2send(kind) || key_group || decode('00', 'hex') || key_name $$;
CREATE UNIQUE INDEX records_by_key ON records (full_key(kind, key_group, key_name)) WITH (deduplicate_items = off);
-- Only a query that spells the condition this way can use it, so it never stands in for records_waiting.
CREATE INDEX records_by_time ON records (due) WHERE length(gate) = 0;

-- A table that is published for logical replication refuses deletes unless it has a primary key, or this.
ALTER TABLE records REPLICA IDENTITY FULL;
ALTER TABLE tallies REPLICA IDENTITY FULL;
ALTER TABLE runs_dropped REPLICA IDENTITY FULL;
ALTER TABLE tickwork_format REPLICA IDENTITY FULL;
)sql";

constexpr const char* retired_with_format_1_sql = R"sql(
ALTER TABLE records DROP CONSTRAINT records_pkey;
DROP FUNCTION stale_records, line_heads, claim_merged, guard_commit, require_unchanged, check_records, delete_records,
              update_records, insert_records;
)sql";

// Whoever had been allowed to read records is allowed the functions that are new.
constexpr const char* carry_grants_sql = R"sql(
DO $$
DECLARE
  step text;
BEGIN
  FOR step IN
    SELECT format('GRANT EXECUTE ON FUNCTION %s TO %s', added.oid::regprocedure,
                  CASE granted.grantee WHEN 0 THEN 'PUBLIC' ELSE granted.grantee::regrole::text END)
    FROM pg_proc kept, aclexplode(kept.proacl) granted, pg_proc added
    WHERE kept.oid = 'get_records'::regproc AND added.pronamespace = kept.pronamespace
      AND added.proname NOT LIKE 'enqueue%'
  LOOP
    EXECUTE step;
  END LOOP;
END $$;
)sql";

// An advisory lock's first key is the oid of one of the store's own relations, so stores do not share any.
constexpr const char* transactions_sql = R"sql(
CREATE OR REPLACE FUNCTION prepare_transaction(schema text, writes boolean, timeout_ms bigint, OUT now bigint, OUT format integer)
LANGUAGE plpgsql AS $$
DECLARE
  ignored text;
BEGIN
  -- With nothing left but index scans in nested loops, no statistics can lead to a bad plan.
  ignored := set_config('search_path', schema || ', pg_temp', true)
          || set_config('plan_cache_mode', 'force_generic_plan', true) || set_config('jit', 'off', true)
          || set_config('enable_seqscan', 'off', true) || set_config('enable_bitmapscan', 'off', true)
          || set_config('enable_hashjoin', 'off', true) || set_config('enable_mergejoin', 'off', true)
          || set_config('enable_material', 'off', true) || set_config('enable_sort', 'off', true)
          || set_config('max_parallel_workers_per_gather', '0', true) || set_config('work_mem', '32MB', true)
          || set_config('statement_timeout', (timeout_ms * 4 / 5)::text, true)
          || set_config('idle_in_transaction_session_timeout', '10min', true);
  IF writes THEN
    IF current_setting('transaction_read_only')::boolean THEN
      RAISE read_only_sql_transaction USING MESSAGE = 'the server is read-only';
    END IF;
    IF current_setting('synchronous_commit') = 'off' THEN
      ignored := set_config('synchronous_commit', 'on', true);
    END IF;
    -- Tells tidy() that this session writes to this store, and how long its client waits.
    ignored := pg_advisory_xact_lock_shared('tickwork_format'::regclass::integer, timeout_ms::integer);
  END IF;
  SELECT version INTO format FROM tickwork_format;
  now := extract(epoch FROM clock_timestamp()) * 1000000;
END $$;

-- Follows it for a writer that has gone ahead on its own reckoning of this server's time. That time must have come
-- before anything is written.
CREATE OR REPLACE FUNCTION check_reckoning(reckoned bigint, same_format boolean) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  ahead bigint;
BEGIN
  LOOP
    ahead := reckoned - extract(epoch FROM clock_timestamp()) * 1000000;
    IF same_format IS NOT TRUE OR ahead NOT BETWEEN -100000 AND 1000 THEN
      RAISE serialization_failure USING MESSAGE = 'the client guessed the time or the format wrong';
    END IF;
    EXIT WHEN ahead <= 0;
  END LOOP;
END $$;

CREATE OR REPLACE FUNCTION tidy() RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT SET jit = off AS $$
BEGIN
  IF current_setting('transaction_read_only')::boolean THEN
    RETURN;
  END IF;
  -- None of the server's time-outs ends a session whose client froze in the middle of a message.
  PERFORM pg_terminate_backend(a.pid)
  FROM pg_stat_activity a JOIN pg_locks l ON l.pid = a.pid
  WHERE a.usename = session_user AND a.datname = current_database() AND a.state = 'active'
    AND a.wait_event IN ('ClientRead', 'ClientWrite')
    AND l.locktype = 'advisory' AND l.classid = 'tickwork_format'::regclass AND l.objsubid = 2
    AND a.state_change < clock_timestamp() - l.objid::bigint * interval '1 ms';

  IF (SELECT count(*) FROM tallies) > 100 AND pg_try_advisory_xact_lock('tallies'::regclass::integer, 0) THEN
    SET LOCAL synchronous_commit = off;
    WITH folded AS (DELETE FROM tallies RETURNING *)
    INSERT INTO tallies SELECT coalesce(sum(jobs), 0), coalesce(sum(triggers), 0) FROM folded;
  END IF;
END $$;

-- Whoever adds runs holds a lock that names the last id before its own. Returns the id up to which no other
-- session has any under way.
CREATE OR REPLACE FUNCTION settled_run() RETURNS bigint LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
  last bigint := coalesce(pg_sequence_last_value('run_ids'), 0);
BEGIN
  RETURN least(last, (SELECT min(last - (last - objid::bigint)::bit(32)::integer) FROM pg_locks
                      WHERE locktype = 'advisory' AND classid = 'runs'::regclass AND objsubid = 2
                        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
                        AND pid <> pg_backend_pid()));
END $$;
)sql";

std::string common_sql() {
  return std::string{indexes_since_format_2_sql} + transactions_sql + reading_sql + writing_sql;
}

}  // namespace

std::string schema_sql() { return tables_sql + common_sql(); }

std::string migration_sql() { return retired_with_format_1_sql + common_sql() + carry_grants_sql; }

}  // namespace tickwork::postgres
