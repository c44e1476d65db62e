-- Format 1. docs/collections.md says what each table is for.
CREATE TABLE settings (key TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;

CREATE TABLE models (
    role TEXT PRIMARY KEY CHECK (role IN ('current', 'next')),
    name TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    content BLOB NOT NULL
);

CREATE TABLE roots (
    id INTEGER PRIMARY KEY,
    path BLOB NOT NULL,     -- Resolved, with a final separator.
    nearby BLOB NOT NULL,   -- The same, seen from the collection's folder.
    given TEXT NOT NULL     -- As it was typed.
);

CREATE TABLE files (
    id INTEGER PRIMARY KEY,
    root INTEGER REFERENCES roots,      -- Null for a URL.
    path TEXT NOT NULL,                 -- Below the root, or a URL's or canvas's name.
    target BLOB,                        -- Where it really is, if not at root and path.
    folded TEXT NOT NULL,               -- Its name without case, to search in.
    size INTEGER NOT NULL,
    modified INTEGER NOT NULL,          -- Nanoseconds.
    beside TEXT NOT NULL,               -- Sizes and times of XML files with its stem.
    hash TEXT,                          -- SHA-256. Null until it is first read.
    layout_hash TEXT,
    whole INTEGER NOT NULL DEFAULT 0,   -- Whether all its pages are in the collection.
    displaced INTEGER NOT NULL DEFAULT 0    -- Whether another file has taken its path.
);
CREATE INDEX files_by_path ON files (root, path);
CREATE INDEX files_by_target ON files (target) WHERE target IS NOT NULL;

-- Rows are never deleted, so that an id always means one page, and its label is kept.
CREATE TABLE pages (
    id INTEGER PRIMARY KEY,
    file INTEGER NOT NULL REFERENCES files,
    frame INTEGER NOT NULL,     -- 0 in a file of one page.
    region TEXT NOT NULL,       -- 'x,y,w,h', or empty.
    state TEXT NOT NULL CHECK (state IN ('waiting', 'stored', 'blank', 'removed')),
    writer TEXT,
    document TEXT,
    standing INTEGER NOT NULL DEFAULT 0,
    UNIQUE (file, frame, region)
);
CREATE INDEX pages_by_state ON pages (state);
CREATE INDEX pages_by_writer ON pages (state, writer);

CREATE TABLE vectors (
    model TEXT NOT NULL,        -- The first 16 digits of its fingerprint.
    page INTEGER NOT NULL REFERENCES pages,
    letters REAL,
    length REAL,
    checksum INTEGER NOT NULL,  -- CRC-32.
    vector BLOB NOT NULL,       -- Little-endian float32. Empty for a page with no writing.
    UNIQUE (page, model)
);

CREATE TABLE thumbnails (
    page INTEGER PRIMARY KEY REFERENCES pages,
    checksum INTEGER NOT NULL,
    jpeg BLOB NOT NULL
);

-- The labels that each change replaced.
CREATE TABLE history (
    change INTEGER NOT NULL,
    page INTEGER NOT NULL REFERENCES pages,
    writer TEXT,
    document TEXT,
    standing INTEGER NOT NULL,
    PRIMARY KEY (change, page)
) WITHOUT ROWID;

CREATE TABLE failures (page TEXT PRIMARY KEY, cause TEXT NOT NULL) WITHOUT ROWID;

-- Files hashed in search of a move, so that an interrupted run need not read them again.
CREATE TABLE hashed (
    file BLOB PRIMARY KEY,      -- Its path, size and times.
    hash TEXT NOT NULL,
    layout_hash TEXT
) WITHOUT ROWID;
