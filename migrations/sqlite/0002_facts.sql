-- Stores as facts what version 1 kept only in sentences, and gives tables and columns their standard names.

ALTER TABLE notes RENAME TO state;
ALTER TABLE tallies RENAME TO rate_limits;
ALTER TABLE card_copies RENAME COLUMN reader TO viewer;
ALTER TABLE outbox RENAME COLUMN errand TO operation;
ALTER TABLE requests RENAME COLUMN borrowed TO has_third_party_text;
ALTER TABLE rules RENAME COLUMN meaning TO subject_key;

-- A card's status was its footer. The audit says how each closed card ended.
DROP INDEX cards_open;
DROP INDEX cards_open_by_age;
ALTER TABLE cards RENAME COLUMN matter TO kind;
ALTER TABLE cards RENAME COLUMN sequel TO question;
ALTER TABLE cards RENAME COLUMN outcome TO footer;
ALTER TABLE cards ADD COLUMN status TEXT NOT NULL DEFAULT 'open';
UPDATE cards SET status = CASE
    WHEN id IN (SELECT card FROM audit WHERE event = 'card_approved') THEN 'approved'
    WHEN decider IS NOT NULL THEN 'denied'
    WHEN id IN (SELECT card FROM audit WHERE event = 'card_expired') THEN 'expired'
    WHEN footer = '[]' THEN 'quarantined'
    ELSE 'withdrawn'
END WHERE footer IS NOT NULL;
-- A denial's reason is now taken only for a short time, which for these cards has passed.
UPDATE cards SET question = NULL WHERE question = '"reason"';
CREATE INDEX cards_open ON cards (requester) WHERE status = 'open';
CREATE INDEX cards_open_by_age ON cards (raised_at) WHERE status = 'open';

-- Why a request was let through. It is filled from the request's turn grant, or else from the audit.
ALTER TABLE requests ADD COLUMN admitted_by TEXT;
UPDATE requests SET admitted_by = CASE
    WHEN id IN (SELECT request FROM turn_grants) THEN '"turn_grant"'
    ELSE (
        SELECT CASE
            WHEN event = 'card_approved' OR detail = 'a subagent was spawned' THEN '"turn_grant"'
            WHEN detail LIKE '%as the judge reads it' THEN '{"judged":"' || rule || '"}'
            WHEN rule IS NOT NULL THEN '{"rule":"' || rule || '"}'
            WHEN detail LIKE '%job %' THEN '"scheduled"'
            ELSE '"unguarded"'
        END FROM audit
        WHERE request = requests.id
        AND (event || '' = 'request_allowed' OR (event || '' = 'card_approved' AND detail LIKE '%on the request card'))
        ORDER BY audit.id DESC LIMIT 1
    )
END;

-- New rows have a reason as JSON, and an empty detail. The audit is append-only, so older rows keep their sentence.
ALTER TABLE audit ADD COLUMN reason TEXT;

-- What a rule bears on, so that deciding a request reads no rule about tools or about other requests. It is 'action',
-- the digest of one exact request, or 'any'. A subject that can't be read counts as 'any'.
ALTER TABLE rules ADD COLUMN topic TEXT GENERATED ALWAYS AS (CASE
    WHEN subject LIKE '{"request":{"digest":"%' THEN SUBSTR(subject, 23, 64)
    WHEN subject LIKE '{"action":%' OR subject LIKE '{"tool":%' OR subject LIKE '{"run":%' THEN 'action'
    ELSE 'any' END) VIRTUAL;
CREATE INDEX rules_by_topic ON rules (scope, topic);

-- Each account's requests and tokens by the minute, so that checking a limit reads no requests. Triggers keep it in
-- step with `requests`, and retention deletes what is over a day old.
CREATE TABLE recent_usage (
    account  TEXT NOT NULL,
    minute   BIGINT NOT NULL,
    last_at  BIGINT NOT NULL,
    requests BIGINT NOT NULL,
    tokens   BIGINT NOT NULL,
    PRIMARY KEY (account, minute)
) WITHOUT ROWID;
INSERT INTO recent_usage
    SELECT account, made_at / 60000, MAX(made_at), COUNT(*), SUM(tokens) FROM requests
    WHERE made_at > (unixepoch() - 86400) * 1000 GROUP BY 1, 2;
CREATE TRIGGER count_request AFTER INSERT ON requests BEGIN
    INSERT INTO recent_usage VALUES (NEW.account, NEW.made_at / 60000, NEW.made_at, 1, NEW.tokens)
    ON CONFLICT DO UPDATE SET last_at = NEW.made_at, requests = requests + 1, tokens = tokens + NEW.tokens;
END;
CREATE TRIGGER count_tokens AFTER UPDATE OF tokens ON requests BEGIN
    UPDATE recent_usage SET tokens = tokens + NEW.tokens - OLD.tokens
    WHERE account = NEW.account AND minute = NEW.made_at / 60000;
END;

-- The bytes of a request's files. They are deleted when its text is erased.
CREATE TABLE files (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    request    BIGINT NOT NULL REFERENCES requests (id),
    -- Which of the request's attachments it is. Null for a file that the request's turn made.
    attachment BIGINT,
    name       TEXT NOT NULL,
    bytes      BLOB NOT NULL
);
CREATE INDEX files_by_request ON files (request);
ALTER TABLE cards ADD COLUMN files TEXT NOT NULL DEFAULT '[]';

-- What the agent is to be told at a conversation's next turn, such as why a call was denied.
CREATE TABLE notices (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation TEXT NOT NULL,
    generation   BIGINT NOT NULL,
    -- The request that it is about, with whose text it is erased.
    request      BIGINT NOT NULL REFERENCES requests (id),
    words        TEXT NOT NULL
);
CREATE INDEX notices_by_conversation ON notices (conversation, generation);

-- Each conversation's sandbox. `id` names its folder on the gateways' disks.
CREATE TABLE sandboxes (
    conversation TEXT NOT NULL,
    generation   BIGINT NOT NULL,
    id           TEXT NOT NULL UNIQUE,
    -- The last request that used it, and when.
    request      BIGINT NOT NULL REFERENCES requests (id),
    used_at      BIGINT NOT NULL,
    -- Its checkout's commits and uncommitted changes.
    work         BLOB,
    PRIMARY KEY (conversation, generation)
);
-- Sandboxes whose folders every gateway is to delete.
CREATE TABLE ended_sandboxes (
    id     TEXT PRIMARY KEY,
    due_at BIGINT NOT NULL
);

-- A rule with no project holds in all of them. A request's project is part of its origin.
ALTER TABLE rules ADD COLUMN project TEXT;
ALTER TABLE cards ADD COLUMN project TEXT NOT NULL DEFAULT 'default';

-- A pushed branch, from its card to the end of its pull request.
CREATE TABLE proposals (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    request      BIGINT NOT NULL REFERENCES requests (id),
    conversation TEXT NOT NULL,
    generation   BIGINT NOT NULL,
    state        TEXT NOT NULL,
    target       TEXT NOT NULL,
    progress     TEXT NOT NULL,
    since        BIGINT NOT NULL,
    due_at       BIGINT,
    -- The facts and the commits. Both are null once they are published or erased.
    content      TEXT,
    pack         BLOB
);
CREATE INDEX proposals_by_conversation ON proposals (conversation, generation);
CREATE INDEX proposals_due ON proposals (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX proposals_unerased ON proposals (request) WHERE content IS NOT NULL;

-- The time zone that someone chose, and the one that their platform gives.
ALTER TABLE people ADD COLUMN timezone TEXT;
ALTER TABLE people ADD COLUMN platform_timezone TEXT;

-- The notes that the agent was asked to remember in each chat.
CREATE TABLE memories (
    id                   INTEGER PRIMARY KEY AUTOINCREMENT,
    chat                 TEXT NOT NULL,
    account              TEXT NOT NULL,
    -- The request in whose turn it was made, with whose text it is erased.
    request              BIGINT NOT NULL REFERENCES requests (id),
    words                TEXT NOT NULL,
    has_third_party_text BIGINT NOT NULL
);
CREATE INDEX memories_by_chat ON memories (chat);

-- What stands in for the turns that a conversation's history has no room for.
CREATE TABLE summaries (
    conversation TEXT NOT NULL,
    generation   BIGINT NOT NULL,
    -- The first turn that it covers, with whose text it is erased, and the last.
    request      BIGINT NOT NULL REFERENCES requests (id),
    last_request BIGINT NOT NULL,
    words        TEXT NOT NULL,
    PRIMARY KEY (conversation, generation)
);

-- Words to post once. A row is deleted in the transaction that puts them in the outbox.
CREATE TABLE reminders (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    account     TEXT NOT NULL,
    request     BIGINT NOT NULL REFERENCES requests (id),
    origin      TEXT NOT NULL,
    destination TEXT NOT NULL,
    words       TEXT NOT NULL,
    asked_for   BIGINT NOT NULL,
    due_at      BIGINT NOT NULL
);
CREATE INDEX reminders_by_due_at ON reminders (due_at);
CREATE INDEX reminders_by_account ON reminders (account);

-- What each request's status message should show, and what its platform shows so far.
CREATE TABLE statuses (
    request BIGINT PRIMARY KEY REFERENCES requests (id),
    record  TEXT NOT NULL
);
