-- The store, format version 1. Times are Unix seconds.
CREATE TABLE IF NOT EXISTS about (id TEXT NOT NULL);
INSERT INTO about SELECT lower(hex(randomblob(8))) WHERE NOT EXISTS (SELECT 1 FROM about);

CREATE TABLE IF NOT EXISTS incidents (
    id TEXT PRIMARY KEY,
    opened REAL NOT NULL,
    updated REAL NOT NULL,
    is_open INTEGER NOT NULL,
    acknowledged TEXT,
    mark TEXT,
    ours INTEGER NOT NULL,
    notice_due INTEGER NOT NULL
);
CREATE INDEX IF NOT EXISTS incidents_by_opened ON incidents (opened);
CREATE INDEX IF NOT EXISTS incidents_by_updated ON incidents (updated);
CREATE INDEX IF NOT EXISTS open_incidents ON incidents (is_open) WHERE is_open;

-- A sensor's own incident, as its latest event in JSON.
CREATE TABLE IF NOT EXISTS reports (id TEXT PRIMARY KEY, incident TEXT NOT NULL, event TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS reports_by_incident ON reports (incident);

CREATE TABLE IF NOT EXISTS levels (
    report TEXT NOT NULL,
    time REAL NOT NULL,
    snr_db REAL NOT NULL,
    PRIMARY KEY (report, time)
) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS clips (
    report TEXT NOT NULL,
    path TEXT NOT NULL,
    PRIMARY KEY (report, path)
) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS sensors (
    name TEXT PRIMARY KEY,
    first_seen REAL NOT NULL,
    last_seen REAL NOT NULL,
    status_s REAL NOT NULL,
    run TEXT NOT NULL,
    latitude REAL,
    longitude REAL,
    retired INTEGER NOT NULL
);

-- A time in which a sensor could not hear. It has no stop while it lasts.
CREATE TABLE IF NOT EXISTS spells (
    sensor TEXT NOT NULL,
    start REAL NOT NULL,
    stop REAL,
    code TEXT NOT NULL,
    message TEXT NOT NULL,
    PRIMARY KEY (start, sensor, code)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS spells_by_stop ON spells (stop);

-- Opened on the page, by marking this incident as ours.
CREATE TABLE IF NOT EXISTS friendly_windows (
    incident TEXT PRIMARY KEY,
    aircraft TEXT NOT NULL,
    stop REAL NOT NULL
);
