#include "postgres/schema.hpp"

namespace tickwork::postgres {

const char* const writing_sql = R"sql(
CREATE OR REPLACE FUNCTION lose_race() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  RAISE serialization_failure USING MESSAGE = 'another transaction changed a record first';
END $$;

-- Comes before a commit's other steps. It takes the locks that keep changes and mere checks apart (see Writer::open),
-- makes those checks, and counts the jobs and triggers that the commit adds.
CREATE OR REPLACE FUNCTION open_commit(shared bigint[], exclusive bigint[], lock_ms bigint, stall_ms bigint,
                                       kinds bigint[], groups bytea[], names bytea[], versions bigint[],
                                       jobs bigint, triggers bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  lock_key integer;
  stored bigint;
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
  FOR i IN 1..cardinality(kinds) LOOP
    SELECT version INTO stored FROM records
    WHERE full_key(kind, key_group, key_name) = full_key(kinds[i]::smallint, groups[i], names[i]);
    IF coalesce(stored, 0) <> versions[i] THEN
      PERFORM lose_race();
    END IF;
  END LOOP;
  IF jobs <> 0 OR triggers <> 0 THEN
    INSERT INTO tallies VALUES (jobs, triggers);
  END IF;
END $$;

-- Changes whenever rows may have moved, as by VACUUM FULL or a failover. The caller has used the table, and so holds
-- a lock against that.
CREATE OR REPLACE FUNCTION row_layout() RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
  RETURN extract(epoch FROM pg_postmaster_start_time()) * 1000000 + pg_relation_filenode('records')::bigint;
END $$;

-- These two take their locations in rising order, which is how the server visits them.
CREATE OR REPLACE FUNCTION check_rows(locations tid[], versions bigint[], layout bigint) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  IF ARRAY(SELECT version FROM records WHERE ctid = ANY (locations)) <> versions OR row_layout() <> layout THEN
    PERFORM lose_race();
  END IF;
END $$;

CREATE OR REPLACE FUNCTION delete_rows(locations tid[], versions bigint[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  deleted bigint[];
BEGIN
  WITH gone AS (DELETE FROM records WHERE ctid = ANY (locations) RETURNING version)
  SELECT ARRAY(SELECT version FROM gone) INTO deleted;
  IF deleted <> versions THEN
    PERFORM lose_race();
  END IF;
END $$;

CREATE OR REPLACE FUNCTION insert_rows(kinds bigint[], groups bytea[], names bytea[], dues bigint[], ranks bigint[],
                                       gates bytea[], types bytea[], owners bytea[], calendars bytea[],
                                       definitions bytea[], states bytea[],
                                       OUT new_version bigint, OUT new_locations tid[]) LANGUAGE plpgsql AS $$
BEGIN
  new_version := nextval('versions');
  WITH written AS (
    INSERT INTO records
    SELECT new_version, dues[i], ranks[i], kinds[i], groups[i], names[i], shortened(gates[i]), types[i],
           shortened(owners[i]), shortened(calendars[i]), definitions[i], states[i]
    FROM generate_series(1, cardinality(kinds)) i
    RETURNING ctid)
  SELECT ARRAY(SELECT ctid FROM written) INTO new_locations;
END $$;

CREATE OR REPLACE FUNCTION append_runs(end_times bigint[], outcomes bigint[], jobs bytea[], fire_ids bytea[], texts bytea[],
                            history_limit bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  ignored text := pg_advisory_xact_lock_shared('runs'::regclass::integer,
                                               coalesce(pg_sequence_last_value('run_ids'), 0)::bit(32)::integer);
  dropped bigint;
  cut bigint;
BEGIN
  INSERT INTO runs
  SELECT nextval('run_ids'), end_times[i], outcomes[i], jobs[i], fire_ids[i], texts[i]
  FROM generate_series(1, cardinality(texts)) i;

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

CREATE OR REPLACE FUNCTION raise_ids(floor bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM pg_advisory_xact_lock('ids'::regclass::integer, 0);
  -- Setting the sequence would undo the steps of others that passed the floor meanwhile, so a near one is walked to.
  IF floor - nextval('ids') > 8192 * 100000 THEN
    PERFORM setval('ids', floor);
  END IF;
  WHILE nextval('ids') <= floor LOOP
  END LOOP;
END $$;
)sql";

}  // namespace tickwork::postgres
