#include "postgres/schema.hpp"

namespace tickwork::postgres {

const char* const reading_sql = R"sql(
CREATE OR REPLACE FUNCTION get_records(kinds bigint[], groups bytea[], names bytea[])
RETURNS TABLE (ordinal bigint, version bigint, location tid, definition bytea, state bytea)
LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN QUERY
  SELECT i - 1::bigint, r.* FROM generate_series(1, cardinality(kinds)) i,
  LATERAL (SELECT r.version, r.ctid, r.definition, r.state FROM records r
           WHERE full_key(r.kind, r.key_group, r.key_name) = full_key(kinds[i]::smallint, groups[i], names[i])
           OFFSET 0) r;
END $$;

-- A line is what waits behind one gate with one type and priority. This finds the first of each in one probe. It
-- breaks off a type once it has found `most` lines that are due.
CREATE OR REPLACE FUNCTION line_heads(the_gate bytea, types bytea[], after_rank bigint DEFAULT -4294967296,
                                      now bigint DEFAULT NULL, most bigint DEFAULT NULL)
RETURNS TABLE (type bytea, rank bigint, due bigint, breaks_off boolean) LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN QUERY
  WITH RECURSIVE line (type, rank, due, found) AS (
    SELECT unnest(types), after_rank, NULL::bigint, 0
    UNION ALL
    SELECT line.type, r.rank, r.due, line.found + (r.due <= now IS TRUE)::integer
    FROM line, LATERAL (SELECT r.rank, r.due FROM records r
                        WHERE r.gate = the_gate AND r.type = line.type AND r.rank > line.rank AND r.due IS NOT NULL
                        ORDER BY r.rank, r.due LIMIT 1) r
    WHERE line.found IS DISTINCT FROM most)
  SELECT line.type, line.rank, line.due, line.found = most FROM line WHERE line.due IS NOT NULL;
END $$;

-- Those that are due. Where little is, a glance at all of it finds them, however many lines there are.
CREATE OR REPLACE FUNCTION due_lines(the_gate bytea, types bytea[], after_rank bigint, now bigint, most bigint)
RETURNS TABLE (type bytea, rank bigint, due bigint, breaks_off boolean) LANGUAGE plpgsql STABLE AS $$
BEGIN
  IF the_gate = '' AND NOT EXISTS (SELECT FROM (SELECT FROM records r WHERE length(r.gate) = 0 AND r.due <= now
                                                ORDER BY r.due OFFSET 250 LIMIT 1) beyond) THEN
    RETURN QUERY
    SELECT r.type, r.rank, min(r.due), false
    FROM (SELECT r.type, r.rank, r.due FROM records r WHERE length(r.gate) = 0 AND r.due <= now ORDER BY r.due OFFSET 0) r
    WHERE r.type = ANY (types) AND r.rank > after_rank GROUP BY r.type, r.rank;
  ELSE
    RETURN QUERY SELECT * FROM line_heads(the_gate, types, after_rank, now, most) line WHERE line.due <= now;
  END IF;
END $$;

-- The first time after now at which more is due. Again a glance comes first.
CREATE OR REPLACE FUNCTION next_time(the_gate bytea, types bytea[], now bigint) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
DECLARE
  soonest bigint;
BEGIN
  IF the_gate = '' THEN
    SELECT due INTO soonest
    FROM (SELECT due, type, row_number() OVER (ORDER BY due ROWS CURRENT ROW) AS n FROM records
          WHERE length(gate) = 0 AND due > now ORDER BY due) r
    WHERE type = ANY (types) OR n = 250 LIMIT 1;
    -- If that is another node's work, it is still a good answer unless it would keep this one awake.
    IF soonest IS NULL OR soonest > now + 1000000
       OR EXISTS (SELECT FROM (SELECT type FROM records WHERE length(gate) = 0 AND due > now ORDER BY due LIMIT 250) r
                  WHERE type = ANY (types)) THEN
      RETURN soonest;
    END IF;
  END IF;
  RETURN (SELECT min(CASE WHEN line.due > now THEN line.due
                     ELSE (SELECT r.due FROM records r
                           WHERE (r.gate, r.type, r.rank) = (the_gate, line.type, line.rank) AND r.due > now
                           ORDER BY r.due LIMIT 1) END)
          FROM line_heads(the_gate, types) line);
END $$;

-- The earliest of several lines, which come in the order of their heads. It locks them if it claims. It looks at ever
-- more lines and ever deeper into each, and trusts what it sees up to the horizon: the first time at which there may
-- be something unseen.
CREATE OR REPLACE FUNCTION merge_lines(the_gate bytea, types bytea[], heads bigint[], the_rank bigint, now bigint,
                                       wanted bigint, claims boolean)
RETURNS SETOF found_record LANGUAGE plpgsql AS $$
DECLARE
  breadth integer := least(wanted, cardinality(types));
  depth bigint := 2 + wanted * 5 / 4 / breadth;
  horizon bigint;
  seen tid[];
  taken tid[] := '{}';
BEGIN
  LOOP
    SELECT array_agg(ctid ORDER BY due, n) FILTER (WHERE due <= coalesce(edge, now)), min(edge) INTO seen, horizon
    FROM (SELECT r.*, least(heads[breadth + 1], min(r.due) FILTER (WHERE r.n = depth) OVER ()) AS edge
          FROM unnest(types[:breadth], heads[:breadth]) line (type, head),
               LATERAL (SELECT r.ctid, r.due, row_number() OVER (ORDER BY r.due ROWS CURRENT ROW) AS n FROM records r
                        WHERE (r.gate, r.type, r.rank) = (the_gate, line.type, the_rank)
                          AND r.due BETWEEN line.head AND now
                        ORDER BY r.due LIMIT depth) r) r;
    IF claims THEN
      -- No row is ever updated, and our caller's snapshot keeps a deleted one's location from being used again.
      taken := taken || ARRAY(SELECT r.ctid FROM unnest(seen) location,
                              LATERAL (SELECT r.ctid FROM records r WHERE r.ctid = location FOR UPDATE SKIP LOCKED) r
                              WHERE location NOT IN (SELECT unnest(taken)) LIMIT wanted - cardinality(taken));
    ELSE
      taken := seen[:wanted];
    END IF;
    EXIT WHEN cardinality(taken) = wanted OR (horizon IS NULL AND breadth = cardinality(types));
    breadth := least(breadth * 4, cardinality(types));
    depth := depth * 4;
  END LOOP;
  RETURN QUERY
  SELECT kind, key_group, key_name, version, ctid, definition, state FROM records WHERE ctid = ANY (taken)
  ORDER BY due + 0;
END $$;

-- If it finds fewer than wanted, a last row with no kind has the next time as its version.
CREATE OR REPLACE FUNCTION due_records(the_gate bytea, types bytea[], now bigint, wanted bigint, claims boolean,
                                       stall_ms bigint)
RETURNS SETOF found_record LANGUAGE plpgsql AS $$
DECLARE
  tier record;
  after_rank bigint := -4294967296;
  taken bigint;
  soonest bigint;
  ignored text;
BEGIN
  the_gate := shortened(the_gate);
  IF claims THEN
    ignored := set_config('idle_in_transaction_session_timeout', stall_ms::text, true);
  END IF;
  <<pages>>
  LOOP
    FOR tier IN SELECT rank, array_agg(type ORDER BY due, type) AS types, array_agg(due ORDER BY due) AS heads,
                       bool_or(breaks_off) AS ends_page
                FROM due_lines(the_gate, types, after_rank, now, wanted) GROUP BY rank ORDER BY rank LOOP
      IF cardinality(tier.types) > 1 THEN
        RETURN QUERY SELECT * FROM merge_lines(the_gate, tier.types, tier.heads, tier.rank, now, wanted, claims);
      ELSIF claims THEN
        RETURN QUERY
        SELECT kind, key_group, key_name, version, ctid, definition, state FROM records
        WHERE (gate, type, rank) = (the_gate, tier.types[1], tier.rank) AND due BETWEEN tier.heads[1] AND now
        ORDER BY due LIMIT wanted FOR UPDATE SKIP LOCKED;
      ELSE
        RETURN QUERY
        SELECT kind, key_group, key_name, version, ctid, definition, state FROM records
        WHERE (gate, type, rank) = (the_gate, tier.types[1], tier.rank) AND due BETWEEN tier.heads[1] AND now
        ORDER BY due LIMIT wanted;
      END IF;
      GET DIAGNOSTICS taken = ROW_COUNT;
      wanted := wanted - taken;
      IF wanted = 0 THEN
        RETURN;
      END IF;
      after_rank := tier.rank;
      CONTINUE pages WHEN tier.ends_page;
    END LOOP;
    EXIT;
  END LOOP;
  soonest := next_time(the_gate, types, now);
  IF soonest IS NOT NULL THEN
    RETURN NEXT ROW(NULL, NULL, NULL, soonest, NULL, NULL, NULL)::found_record;
  END IF;
END $$;

CREATE OR REPLACE FUNCTION backlog(now bigint, count_limit bigint) RETURNS TABLE (job_type bytea, waiting bigint, oldest bigint)
LANGUAGE plpgsql STABLE AS $$
BEGIN
  PERFORM FROM records WHERE length(gate) = 0 AND due <= now ORDER BY due LIMIT 1;
  IF NOT FOUND THEN
    RETURN;
  END IF;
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

}  // namespace tickwork::postgres
