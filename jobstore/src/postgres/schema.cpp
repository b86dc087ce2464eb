// Statements on the hot path are functions because the server keeps their plans, which prepared statements would do
// only where no pooler stands in between.

#include "postgres/schema.hpp"

#include <tickwork/job_store.hpp>

namespace tickwork::postgres {
namespace {

static_assert(static_cast<int>(RecordKind::job) == 0 && static_cast<int>(RecordKind::trigger) == 1 &&
                  static_cast<int>(RecordKind::request) == 8 && Transaction::max_ids == 8192,
              "the SQL below has these numbers in it");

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
  state bytea NOT NULL,
  PRIMARY KEY (kind, key_group, key_name)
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
)sql";

// An advisory lock's first key is the oid of one of the store's own relations, so stores do not share any.
constexpr const char* transactions_sql = R"sql(
CREATE FUNCTION prepare_transaction(schema text, writes boolean, timeout_ms bigint, OUT now bigint, OUT format integer)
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

CREATE FUNCTION tidy() RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT SET jit = off AS $$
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
CREATE FUNCTION settled_run() RETURNS bigint LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
  last bigint := coalesce(pg_sequence_last_value('run_ids'), 0);
BEGIN
  RETURN least(last, (SELECT min(last - (last - objid::bigint)::bit(32)::integer) FROM pg_locks
                      WHERE locktype = 'advisory' AND classid = 'runs'::regclass AND objsubid = 2
                        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
                        AND pid <> pg_backend_pid()));
END $$;
)sql";

constexpr const char* reading_sql = R"sql(
CREATE TYPE found_record AS (
  kind smallint, key_group bytea, key_name bytea, version bigint, location tid, definition bytea, state bytea);

CREATE FUNCTION get_records(kinds bigint[], groups bytea[], names bytea[])
RETURNS TABLE (ordinal bigint, version bigint, location tid, definition bytea, state bytea)
LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN QUERY
  SELECT wanted.n - 1, r.*
  FROM unnest(kinds, groups, names) WITH ORDINALITY wanted (kind, key_group, key_name, n),
       LATERAL (SELECT r.version, r.ctid, r.definition, r.state FROM records r
                WHERE (r.kind, r.key_group, r.key_name) = (wanted.kind::smallint, wanted.key_group, wanted.key_name)
                OFFSET 0) r;
END $$;

-- Which of these are no longer as the client remembers them. IS TRUE keeps the planner from an index.
CREATE FUNCTION stale_records(kinds bigint[], groups bytea[], names bytea[], locations tid[], versions bigint[])
RETURNS SETOF bigint LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN QUERY
  SELECT c.n - 1
  FROM unnest(kinds, groups, names, locations, versions)
       WITH ORDINALITY c (kind, key_group, key_name, location, version, n)
  WHERE NOT EXISTS (SELECT FROM records r WHERE r.ctid = c.location
                    AND ((r.version, r.kind, r.key_group, r.key_name)
                         = (c.version, c.kind, c.key_group, c.key_name)) IS TRUE);
END $$;

-- A line is what waits behind one gate with one type and priority. This finds the first of each in one probe.
CREATE FUNCTION line_heads(the_gate bytea, types bytea[]) RETURNS TABLE (type bytea, rank bigint, due bigint)
LANGUAGE plpgsql STABLE AS $$
BEGIN
  FOREACH type IN ARRAY types LOOP
    rank := -4294967296;
    LOOP
      SELECT r.rank, r.due INTO rank, due FROM records r
      WHERE r.gate = the_gate AND r.type = line_heads.type AND r.rank > line_heads.rank AND r.due IS NOT NULL
      ORDER BY r.rank, r.due LIMIT 1;
      EXIT WHEN NOT FOUND;
      RETURN NEXT;
    END LOOP;
  END LOOP;
END $$;

-- Locks the earliest of several lines. It looks ever further, unlocked, until it has found enough that are free.
CREATE FUNCTION claim_merged(types bytea[], heads bigint[], the_rank bigint, now bigint, wanted bigint)
RETURNS SETOF found_record LANGUAGE plpgsql AS $$
DECLARE
  reach bigint := wanted;
  seen tid[];
  locked tid[];
BEGIN
  LOOP
    seen := ARRAY(SELECT r.ctid FROM unnest(types, heads) line (type, head),
                  LATERAL (SELECT r.ctid, r.due FROM records r
                           WHERE (r.gate, r.type, r.rank) = ('', line.type, the_rank) AND r.due BETWEEN line.head AND now
                           ORDER BY r.due LIMIT reach) r
                  ORDER BY r.due LIMIT reach);
    locked := ARRAY(SELECT r.ctid FROM unnest(seen) location,
                    LATERAL (SELECT r.ctid FROM records r
                             WHERE r.ctid = location
                               AND (r.gate = '' AND r.type = ANY (types) AND r.rank = the_rank AND r.due <= now) IS TRUE
                             FOR UPDATE SKIP LOCKED) r
                    LIMIT wanted);
    EXIT WHEN cardinality(locked) = wanted OR cardinality(seen) < reach;
    reach := reach * 4;
  END LOOP;
  RETURN QUERY
  SELECT r.* FROM unnest(locked) location,
  LATERAL (SELECT kind, key_group, key_name, version, ctid, definition, state FROM records
           WHERE ctid = location OFFSET 0) r;
END $$;

-- If it finds fewer than wanted, a last row with no kind has the next time as its version.
CREATE FUNCTION due_records(the_gate bytea, types bytea[], now bigint, wanted bigint, claims boolean, stall_ms bigint)
RETURNS SETOF found_record LANGUAGE plpgsql AS $$
DECLARE
  tier record;
  taken bigint;
  next_time bigint;
  ignored text;
BEGIN
  the_gate := shortened(the_gate);
  IF claims THEN
    ignored := set_config('idle_in_transaction_session_timeout', stall_ms::text, true);
  END IF;
  FOR tier IN SELECT rank, array_agg(type) FILTER (WHERE due <= now) AS types,
                     array_agg(due) FILTER (WHERE due <= now) AS heads, min(due) FILTER (WHERE due > now) AS soonest
              FROM line_heads(the_gate, types) GROUP BY rank ORDER BY rank LOOP
    next_time := least(next_time, tier.soonest);
    CONTINUE WHEN tier.types IS NULL;
    IF NOT claims THEN
      RETURN QUERY
      SELECT kind, key_group, key_name, version, ctid, definition, state
      FROM unnest(tier.types, tier.heads) line (type, head),
           LATERAL (SELECT r.ctid, r.* FROM records r
                    WHERE (r.gate, r.type, r.rank) = (the_gate, line.type, tier.rank) AND r.due BETWEEN line.head AND now
                    ORDER BY r.due LIMIT wanted) r
      ORDER BY due LIMIT wanted;
    ELSIF cardinality(tier.types) = 1 THEN
      RETURN QUERY
      SELECT kind, key_group, key_name, version, ctid, definition, state FROM records
      WHERE (gate, type, rank) = (the_gate, tier.types[1], tier.rank) AND due BETWEEN tier.heads[1] AND now
      ORDER BY due LIMIT wanted FOR UPDATE SKIP LOCKED;
    ELSE
      RETURN QUERY SELECT * FROM claim_merged(tier.types, tier.heads, tier.rank, now, wanted);
    END IF;
    GET DIAGNOSTICS taken = ROW_COUNT;
    wanted := wanted - taken;
    IF wanted = 0 THEN
      RETURN;
    END IF;
    SELECT least(next_time, min(r.due)) INTO next_time FROM unnest(tier.types) line (type),
    LATERAL (SELECT r.due FROM records r WHERE (r.gate, r.type, r.rank) = (the_gate, line.type, tier.rank) AND r.due > now
             ORDER BY r.due LIMIT 1) r;
  END LOOP;
  IF next_time IS NOT NULL THEN
    RETURN NEXT ROW(NULL, NULL, NULL, next_time, NULL, NULL, NULL)::found_record;
  END IF;
END $$;

CREATE FUNCTION backlog(now bigint, count_limit bigint) RETURNS TABLE (job_type bytea, waiting bigint, oldest bigint)
LANGUAGE plpgsql STABLE AS $$
BEGIN
  job_type := '';
  LOOP
    SELECT type INTO job_type FROM records WHERE gate = '' AND type > job_type AND due IS NOT NULL
    ORDER BY type, rank, due LIMIT 1;
    EXIT WHEN NOT FOUND;
    SELECT least(sum(counted.n), count_limit), min(line.due) INTO waiting, oldest
    FROM line_heads('', ARRAY[job_type]) line,
         LATERAL (SELECT count(*) AS n
                  FROM (SELECT FROM records r
                        WHERE (r.gate, r.type, r.rank) = ('', job_type, line.rank) AND r.due BETWEEN line.due AND now
                        LIMIT count_limit) counted) counted
    WHERE line.due <= now;
    IF oldest IS NOT NULL THEN
      RETURN NEXT;
    END IF;
  END LOOP;
END $$;
)sql";

constexpr const char* writing_sql = R"sql(
-- Comes before a commit's other steps. The locks keep changes and mere checks apart; see Writer::guard.
CREATE FUNCTION guard_commit(shared bigint[], exclusive bigint[], lock_ms bigint, stall_ms bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  lock_key integer;
  ignored text;
BEGIN
  ignored := set_config('lock_timeout', lock_ms::text, true);
  IF stall_ms IS NOT NULL THEN
    ignored := set_config('idle_in_transaction_session_timeout', stall_ms::text, true);
  END IF;
  FOREACH lock_key IN ARRAY exclusive LOOP
    ignored := pg_advisory_xact_lock('records'::regclass::integer, lock_key);
  END LOOP;
  FOREACH lock_key IN ARRAY shared LOOP
    ignored := pg_advisory_xact_lock_shared('records'::regclass::integer, lock_key);
  END LOOP;
END $$;

CREATE FUNCTION require_unchanged(unchanged boolean) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF NOT unchanged THEN
    RAISE serialization_failure USING MESSAGE = 'another transaction changed a record first';
  END IF;
END $$;

CREATE FUNCTION check_records(kinds bigint[], groups bytea[], names bytea[], versions bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  PERFORM require_unchanged(false) FROM unnest(kinds, groups, names, versions) c (kind, key_group, key_name, version)
  WHERE c.version <> coalesce((SELECT r.version FROM records r
                               WHERE (r.kind, r.key_group, r.key_name) = (c.kind::smallint, c.key_group, c.key_name)), 0);
END $$;

CREATE FUNCTION delete_records(locations tid[], versions bigint[], jobs bigint, triggers bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  changed bigint;
BEGIN
  DELETE FROM records r USING unnest(locations, versions) c (location, version)
  WHERE r.ctid = c.location AND r.version = c.version;
  GET DIAGNOSTICS changed = ROW_COUNT;
  IF changed <> cardinality(locations) THEN
    PERFORM require_unchanged(false);
  END IF;
  IF jobs + triggers > 0 THEN
    INSERT INTO tallies VALUES (-jobs, -triggers);
  END IF;
END $$;

CREATE FUNCTION update_records(locations tid[], versions bigint[], dues bigint[], ranks bigint[], gates bytea[],
                               types bytea[], owners bytea[], calendars bytea[], definitions bytea[], states bytea[],
                               OUT new_version bigint, OUT new_locations tid[]) LANGUAGE plpgsql AS $$
BEGIN
  new_version := nextval('versions');
  WITH written AS (
    UPDATE records r
    SET version = new_version, due = c.due, rank = c.rank, gate = shortened(c.gate), type = c.type,
        owner = shortened(c.owner), calendar = shortened(c.calendar), definition = c.definition, state = c.state
    FROM (SELECT unnest(locations), unnest(versions), unnest(dues), unnest(ranks), unnest(gates), unnest(types),
                 unnest(owners), unnest(calendars), unnest(definitions), unnest(states))
         c (location, version, due, rank, gate, type, owner, calendar, definition, state)
    WHERE r.ctid = c.location AND r.version = c.version RETURNING r.ctid)
  SELECT ARRAY(SELECT ctid FROM written) INTO new_locations;
  IF cardinality(new_locations) <> cardinality(locations) THEN
    PERFORM require_unchanged(false);
  END IF;
END $$;

CREATE FUNCTION insert_records(kinds bigint[], groups bytea[], names bytea[], dues bigint[], ranks bigint[],
                               gates bytea[], types bytea[], owners bytea[], calendars bytea[], definitions bytea[],
                               states bytea[], jobs bigint, triggers bigint,
                               OUT new_version bigint, OUT new_locations tid[]) LANGUAGE plpgsql AS $$
BEGIN
  new_version := nextval('versions');
  WITH written AS (
    INSERT INTO records
    SELECT new_version, due, rank, kind, key_group, key_name, shortened(gate), type, shortened(owner),
           shortened(calendar), definition, state
    FROM (SELECT unnest(kinds), unnest(groups), unnest(names), unnest(dues), unnest(ranks), unnest(gates), unnest(types),
                 unnest(owners), unnest(calendars), unnest(definitions), unnest(states))
         c (kind, key_group, key_name, due, rank, gate, type, owner, calendar, definition, state)
    RETURNING ctid)
  SELECT ARRAY(SELECT ctid FROM written) INTO new_locations;
  IF jobs + triggers > 0 THEN
    INSERT INTO tallies VALUES (jobs, triggers);
  END IF;
END $$;

CREATE FUNCTION append_runs(end_times bigint[], outcomes bigint[], jobs bytea[], fire_ids bytea[], texts bytea[],
                            history_limit bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  ignored text := pg_advisory_xact_lock_shared('runs'::regclass::integer,
                                               coalesce(pg_sequence_last_value('run_ids'), 0)::bit(32)::integer);
  dropped bigint;
  cut bigint;
BEGIN
  INSERT INTO runs
  SELECT nextval('run_ids'), *
  FROM (SELECT unnest(end_times), unnest(outcomes), unnest(jobs), unnest(fire_ids), unnest(texts)) c;

  -- One session at a time drops a bounded stretch, from where the last one stopped.
  cut := currval('run_ids') - history_limit;
  SELECT up_to INTO dropped FROM runs_dropped WHERE up_to + least(history_limit / 32, 1000) < cut
  FOR UPDATE SKIP LOCKED;
  IF FOUND THEN
    cut := greatest(dropped, least(cut, dropped + 20000, settled_run()));
    DELETE FROM runs WHERE id > dropped AND id <= cut;
    UPDATE runs_dropped SET up_to = cut;
  END IF;
END $$;

CREATE FUNCTION raise_ids(floor bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM pg_advisory_xact_lock('ids'::regclass::integer, 0);
  -- Setting the sequence would undo the steps of others that passed the floor meanwhile, so a near one is walked to.
  IF floor - nextval('ids') > 8192 * 100000 THEN
    PERFORM setval('ids', floor);
  END IF;
  WHILE nextval('ids') <= floor LOOP
  END LOOP;
END $$;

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

}  // namespace

std::string schema_sql() { return std::string{tables_sql} + transactions_sql + reading_sql + writing_sql; }

}  // namespace tickwork::postgres
