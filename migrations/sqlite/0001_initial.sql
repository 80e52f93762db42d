-- Every column is an integer or text. Times are milliseconds since 1970, flags are 0 or 1, and structures are JSON.

CREATE TABLE people (
    account  TEXT PRIMARY KEY,
    -- The account whose record stands for this person. A row that names another is the tombstone of a merge.
    person   TEXT NOT NULL,
    name     TEXT,
    name_key TEXT,
    handle   TEXT,
    email    TEXT,
    -- Where they were met, which explains their role until they have made a request.
    origin   TEXT,
    role     TEXT,
    blocked  BIGINT NOT NULL DEFAULT 0
) WITHOUT ROWID;
CREATE INDEX people_by_person ON people (person);
CREATE INDEX people_by_name ON people (name_key);
CREATE INDEX people_by_handle ON people (handle);
CREATE INDEX people_by_email ON people (email);
CREATE INDEX people_by_role ON people (role);

CREATE TABLE group_members (
    account TEXT NOT NULL REFERENCES people (account),
    name    TEXT NOT NULL,
    PRIMARY KEY (account, name)
) WITHOUT ROWID;
CREATE INDEX group_members_by_name ON group_members (name);

CREATE TABLE chats (
    chat  TEXT PRIMARY KEY,
    role  TEXT,
    -- The other id of a chat that has moved. Each of the two has a row.
    alias TEXT
) WITHOUT ROWID;

CREATE TABLE claims (
    slot       TEXT PRIMARY KEY,
    digest     TEXT NOT NULL,
    role       TEXT NOT NULL,
    expires_at BIGINT NOT NULL
) WITHOUT ROWID;

CREATE TABLE ignored (
    account TEXT PRIMARY KEY,
    name    TEXT NOT NULL,
    handle  TEXT,
    chat    TEXT NOT NULL,
    cause   TEXT NOT NULL,
    events  BIGINT NOT NULL,
    last_at BIGINT NOT NULL
) WITHOUT ROWID;
CREATE INDEX ignored_by_time ON ignored (last_at);

CREATE TABLE rules (
    id           TEXT PRIMARY KEY,
    effect       TEXT NOT NULL CHECK (effect IN ('allow', 'deny')),
    scope        TEXT NOT NULL,
    subject      TEXT NOT NULL,
    meaning      TEXT NOT NULL,
    author       TEXT NOT NULL,
    made_at      BIGINT NOT NULL,
    expires_at   BIGINT,
    last_used_at BIGINT,
    UNIQUE (scope, effect, meaning)
);
CREATE INDEX rules_by_age ON rules (made_at, id);
CREATE INDEX rules_by_expiry ON rules (expires_at);

-- Events already taken, so that a second delivery does nothing.
CREATE TABLE inbox (
    event    TEXT PRIMARY KEY,
    taken_at BIGINT NOT NULL
) WITHOUT ROWID;

CREATE TABLE album_parts (
    id      INTEGER PRIMARY KEY,
    album   TEXT NOT NULL,
    message TEXT NOT NULL,
    engaged BIGINT NOT NULL,
    due_at  BIGINT NOT NULL
);

CREATE TABLE conversations (
    conversation TEXT PRIMARY KEY,
    -- Rises with each /new. A conversation with no row is at 0.
    generation   BIGINT NOT NULL,
    session      TEXT
) WITHOUT ROWID;

-- Rows are erased but never deleted, so no id is used twice.
CREATE TABLE requests (
    id           INTEGER PRIMARY KEY,
    conversation TEXT NOT NULL,
    generation   BIGINT NOT NULL,
    account      TEXT NOT NULL,
    origin       TEXT NOT NULL,
    speaker      TEXT NOT NULL,
    role         TEXT NOT NULL,
    message      TEXT,
    chat_name    TEXT,
    -- Null once erased.
    content      TEXT,
    digest       TEXT NOT NULL,
    borrowed     BIGINT NOT NULL,
    state        TEXT NOT NULL,
    reply        TEXT,
    tokens       BIGINT NOT NULL DEFAULT 0,
    made_at      BIGINT NOT NULL,
    ended_at     BIGINT
);
CREATE INDEX requests_open ON requests (conversation, id) WHERE ended_at IS NULL;
CREATE INDEX requests_by_conversation ON requests (conversation, generation, ended_at) WHERE ended_at IS NOT NULL;
CREATE INDEX requests_by_account ON requests (account, made_at);
CREATE INDEX requests_open_by_account ON requests (account) WHERE ended_at IS NULL;
CREATE INDEX requests_unerased ON requests (ended_at) WHERE ended_at IS NOT NULL AND content IS NOT NULL;

CREATE TABLE turn_grants (
    request      BIGINT PRIMARY KEY REFERENCES requests (id),
    account      TEXT NOT NULL,
    conversation TEXT NOT NULL,
    digest       TEXT NOT NULL,
    expires_at   BIGINT NOT NULL
) WITHOUT ROWID;

CREATE TABLE actions (
    id      INTEGER PRIMARY KEY,
    request BIGINT NOT NULL REFERENCES requests (id),
    digest  TEXT NOT NULL,
    action  TEXT NOT NULL,
    state   TEXT NOT NULL
);
CREATE INDEX actions_by_request ON actions (request);

-- What to say if a slow command never answers.
CREATE TABLE fallbacks (
    id          TEXT PRIMARY KEY,
    destination TEXT NOT NULL,
    words       TEXT NOT NULL,
    due_at      BIGINT NOT NULL
);

CREATE TABLE jobs (
    id         TEXT PRIMARY KEY,
    account    TEXT NOT NULL,
    plan       TEXT NOT NULL,
    due_at     BIGINT NOT NULL,
    expires_at BIGINT
);
CREATE INDEX jobs_by_time ON jobs (due_at);

CREATE TABLE cards (
    id         TEXT PRIMARY KEY,
    requester  TEXT NOT NULL,
    request    BIGINT REFERENCES requests (id),
    matter     TEXT NOT NULL,
    body       TEXT NOT NULL,
    -- Null while the card is open.
    outcome    TEXT,
    decider    TEXT,
    sequel     TEXT,
    raised_at  BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    -- The next reminder or expiry.
    due_at     BIGINT
);
CREATE INDEX cards_open ON cards (requester) WHERE outcome IS NULL;
CREATE INDEX cards_open_by_age ON cards (raised_at) WHERE outcome IS NULL;
CREATE INDEX cards_by_request ON cards (request);
CREATE INDEX cards_by_time ON cards (due_at) WHERE due_at IS NOT NULL;

CREATE TABLE card_copies (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    card        TEXT NOT NULL REFERENCES cards (id) ON DELETE CASCADE,
    destination TEXT NOT NULL,
    reader      TEXT NOT NULL,
    -- Where it was posted, once it has been.
    chat        TEXT,
    message     TEXT,
    failed      BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX card_copies_by_card ON card_copies (card);
CREATE INDEX card_copies_by_message ON card_copies (chat, message);

CREATE TABLE outbox (
    id          INTEGER PRIMARY KEY,
    -- Letters in one lane go out in order.
    lane        TEXT NOT NULL,
    destination TEXT NOT NULL,
    errand      TEXT NOT NULL,
    -- Null once sent, or erased.
    message     TEXT,
    request     BIGINT,
    nonce       TEXT NOT NULL,
    parts_sent  BIGINT NOT NULL DEFAULT 0,
    attempts    BIGINT NOT NULL DEFAULT 0,
    made_at     BIGINT NOT NULL,
    tried_at    BIGINT NOT NULL,
    due_at      BIGINT NOT NULL,
    ended_at    BIGINT,
    fault       TEXT
);
CREATE INDEX outbox_waiting ON outbox (lane, id) WHERE ended_at IS NULL;
CREATE INDEX outbox_failed ON outbox (ended_at) WHERE fault IS NOT NULL;

-- Small values that outlive a restart: the pause, judges' exams, adapters' cursors.
CREATE TABLE notes (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
) WITHOUT ROWID;

-- How often something has happened in its present window.
CREATE TABLE tallies (
    name    TEXT PRIMARY KEY,
    times   BIGINT NOT NULL,
    ends_at BIGINT NOT NULL
) WITHOUT ROWID;

CREATE TABLE audit (
    id      INTEGER PRIMARY KEY,
    at      BIGINT NOT NULL,
    event   TEXT NOT NULL,
    account TEXT,
    actor   TEXT,
    chat    TEXT,
    request BIGINT,
    card    TEXT,
    rule    TEXT,
    digest  TEXT,
    detail  TEXT NOT NULL
);
CREATE INDEX audit_by_time ON audit (at);
CREATE INDEX audit_by_event ON audit (event);
CREATE INDEX audit_by_account ON audit (account);
CREATE INDEX audit_by_actor ON audit (actor) WHERE actor IS NOT NULL;
CREATE INDEX audit_by_request ON audit (request) WHERE request IS NOT NULL;
CREATE TRIGGER audit_is_never_changed BEFORE UPDATE ON audit BEGIN SELECT RAISE(ABORT, 'the audit is append-only'); END;
CREATE TRIGGER audit_is_never_cut BEFORE DELETE ON audit BEGIN SELECT RAISE(ABORT, 'the audit is append-only'); END;
