-- What later releases have added. Workers of the first one ignore it, and it changes no row.
SELECT pg_advisory_xact_lock(hashtext('indelible schema'));

-- All other workers queue behind this while it waits for its lock, so it does not wait long.
SET LOCAL lock_timeout = '500ms';

ALTER TABLE indelible_sessions
    ADD COLUMN IF NOT EXISTS mark bigint, -- the number of the record at which opening may begin
    ADD COLUMN IF NOT EXISTS summary bytea, -- what a query gives
    ADD COLUMN IF NOT EXISTS summarized bigint NOT NULL DEFAULT 0; -- how many records that is of

-- The sessions that a query has to read first, because a worker has written without a summary.
CREATE INDEX IF NOT EXISTS indelible_unsummarized ON indelible_sessions (id)
    WHERE summarized <> records;

-- A row for each label of a session, and one with an empty label. So a page is a range of an index.
CREATE TABLE IF NOT EXISTS indelible_index (
    session text COLLATE "C" REFERENCES indelible_sessions ON DELETE CASCADE,
    label text COLLATE "C", -- key=value
    agent text COLLATE "C",
    status text COLLATE "C" NOT NULL, -- as its journal has it
    updated bigint NOT NULL, -- in Unix milliseconds, or 0 if that is not known
    deadline bigint,
    PRIMARY KEY (session, label)
);
CREATE INDEX IF NOT EXISTS indelible_by_time ON indelible_index (label, updated, session);
CREATE INDEX IF NOT EXISTS indelible_by_status ON indelible_index (label, status, updated, session);
CREATE INDEX IF NOT EXISTS indelible_by_agent ON indelible_index (label, agent, updated, session)
    WHERE agent IS NOT NULL;
CREATE INDEX IF NOT EXISTS indelible_by_deadline ON indelible_index (label, deadline)
    WHERE deadline IS NOT NULL;

CREATE TABLE IF NOT EXISTS indelible_inbox (
    session text COLLATE "C" REFERENCES indelible_sessions ON DELETE CASCADE,
    number bigint GENERATED ALWAYS AS IDENTITY,
    letter bytea NOT NULL,
    PRIMARY KEY (session, number)
);
