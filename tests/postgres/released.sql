-- The tables as the first release made them. This file must not change.

-- Fences come from a sequence, so none is granted twice, even after a session is deleted.
CREATE SEQUENCE IF NOT EXISTS indelible_fences;

CREATE TABLE IF NOT EXISTS indelible_sessions (
    id text COLLATE "C" PRIMARY KEY,
    fence bigint, -- of the latest lease; null once that is released
    expires timestamptz NOT NULL,
    records bigint NOT NULL DEFAULT 0
);

CREATE TABLE IF NOT EXISTS indelible_records (
    session text COLLATE "C" REFERENCES indelible_sessions ON DELETE CASCADE,
    number bigint,
    record bytea NOT NULL,
    PRIMARY KEY (session, number)
);
