-- Schema 1. Times are microseconds of Unix time.

-- One row, which counts the transactions, so that a loader notices another one on the same file.
CREATE TABLE writes (count INTEGER NOT NULL) STRICT;
INSERT INTO writes VALUES (0);

CREATE TABLE bans (
    world TEXT NOT NULL,
    subject TEXT NOT NULL,
    since INTEGER NOT NULL,
    PRIMARY KEY (world, subject)
) STRICT;

-- Unsigned, as the loader's key may change.
CREATE TABLE orders (
    world TEXT NOT NULL,
    target BLOB NOT NULL, -- A peer's id, or the hash of a subject.
    ruling TEXT NOT NULL, -- kick, ban or unban.
    ids BLOB NOT NULL, -- Six bytes for each peer that it names.
    issued INTEGER NOT NULL,
    PRIMARY KEY (world, target)
) STRICT;

CREATE TABLE objects (
    world TEXT NOT NULL,
    id TEXT NOT NULL,
    creator TEXT NOT NULL,
    x REAL NOT NULL,
    y REAL NOT NULL,
    z REAL NOT NULL,
    pose BLOB NOT NULL,
    state BLOB, -- Its first byte is its kind: 0 bytes, 1 text, 2 JSON.
    born INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    runs BLOB NOT NULL, -- Two big-endian 32-bit numbers for each run of edits: its name and their count.
    PRIMARY KEY (world, id)
) STRICT;
