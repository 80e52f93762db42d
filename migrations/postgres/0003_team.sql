-- What a team adds: usage and its cost, rules offered from taps, the digest, and the console's logins.

-- The gateway's disk that holds work which was too large for the store.
ALTER TABLE sandboxes ADD COLUMN disk TEXT;
-- Deputies are looked up for every card, and their copies of cards are closed when their rule ends.
CREATE INDEX rules_of_deputies ON rules (expires_at) WHERE subject = '"deputy"';
ALTER TABLE card_copies ADD COLUMN closed BIGINT NOT NULL DEFAULT 0;

-- The console's sign-in links and logins. `origin` is the direct chat whose rights each one has.
CREATE TABLE logins (
    digest     TEXT PRIMARY KEY,
    kind       TEXT NOT NULL,
    account    TEXT NOT NULL,
    origin     TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX logins_by_account ON logins (account);

-- The console searches requests by time, project and ending. The commonest project and ending need no index.
ALTER TABLE requests ADD COLUMN project TEXT GENERATED ALWAYS AS
    (COALESCE(substring(origin FROM '"placement":[{]"project":"([^"]*)"'), 'default')) STORED;
CREATE INDEX requests_by_time ON requests (made_at);
CREATE INDEX requests_by_project ON requests (project, made_at) WHERE project <> 'default';
CREATE INDEX requests_unanswered ON requests (state, made_at) WHERE state IN ('refused', 'stopped');

-- Each account's requests, and the taps on their cards, by day in UTC. Triggers keep it. Like the audit, it holds no
-- words and is never erased.
CREATE TABLE daily_activity (
    day      TEXT NOT NULL,
    account  TEXT NOT NULL,
    project  TEXT NOT NULL,
    requests BIGINT NOT NULL,
    approved BIGINT NOT NULL,
    denied   BIGINT NOT NULL,
    PRIMARY KEY (day, account, project)
);
INSERT INTO daily_activity SELECT day, account, project, SUM(requests), SUM(approved), SUM(denied) FROM (
    SELECT account, to_char(to_timestamp(made_at / 1000) AT TIME ZONE 'UTC', 'YYYY-MM-DD') AS day, project, 1 AS requests, 0 AS approved, 0 AS denied FROM requests
    UNION ALL
    SELECT account, to_char(to_timestamp(at / 1000) AT TIME ZONE 'UTC', 'YYYY-MM-DD'),
           COALESCE((SELECT project FROM requests WHERE id = audit.request), 'default'), 0,
           CAST(event = 'card_approved' AS INTEGER), CAST(event = 'card_denied' AS INTEGER)
    FROM audit WHERE event IN ('card_approved', 'card_denied') AND account IS NOT NULL
) AS counted GROUP BY account, day, project;
CREATE FUNCTION count_daily_request() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO daily_activity VALUES (to_char(to_timestamp(NEW.made_at / 1000) AT TIME ZONE 'UTC', 'YYYY-MM-DD'), NEW.account, NEW.project, 1, 0, 0)
    ON CONFLICT (day, account, project) DO UPDATE SET requests = daily_activity.requests + 1;
    RETURN NULL;
END $$;
CREATE TRIGGER count_daily_request AFTER INSERT ON requests FOR EACH ROW EXECUTE FUNCTION count_daily_request();
CREATE FUNCTION count_daily_tap() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO daily_activity VALUES (
        to_char(to_timestamp(NEW.at / 1000) AT TIME ZONE 'UTC', 'YYYY-MM-DD'), NEW.account,
        COALESCE((SELECT project FROM requests WHERE id = NEW.request), 'default'), 0,
        CAST(NEW.event = 'card_approved' AS INTEGER), CAST(NEW.event = 'card_denied' AS INTEGER)
    ) ON CONFLICT (day, account, project) DO UPDATE
    SET approved = daily_activity.approved + excluded.approved, denied = daily_activity.denied + excluded.denied;
    RETURN NULL;
END $$;
CREATE TRIGGER count_daily_tap AFTER INSERT ON audit FOR EACH ROW
WHEN (NEW.event IN ('card_approved', 'card_denied') AND NEW.account IS NOT NULL) EXECUTE FUNCTION count_daily_tap();
-- Each decided card that bears on a rule that may be suggested. It holds nothing that a person wrote.
CREATE TABLE decisions (
    card       TEXT PRIMARY KEY,
    request    BIGINT NOT NULL,
    account    TEXT NOT NULL,
    project    TEXT NOT NULL,
    origin     TEXT NOT NULL,
    -- A hash that is equal for requests in one chat, for one host, for one tool, or for pushes.
    kind       TEXT NOT NULL,
    asked_for  TEXT NOT NULL,
    ruling     TEXT NOT NULL,
    decided_at BIGINT NOT NULL,
    -- Set until the gateway has looked at what the decision earns.
    due_at     BIGINT
);
CREATE INDEX decisions_by_ruling ON decisions (project, ruling, decided_at);
CREATE INDEX decisions_by_kind ON decisions (project, kind, decided_at);
CREATE INDEX decisions_due ON decisions (due_at) WHERE due_at IS NOT NULL;

-- The words that the judge last drafted for the requests in a chat.
CREATE TABLE rule_drafts (
    project    TEXT NOT NULL,
    chat       TEXT NOT NULL,
    state      TEXT NOT NULL,
    started_at BIGINT NOT NULL,
    PRIMARY KEY (project, chat)
);

-- What calls to models have used. Costs are in billionths of a dollar, and cover the tokens counted in `priced_tokens`.
-- Earlier versions kept one count for each request, which becomes input that has no price, on its day in UTC.
DROP TRIGGER count_usage ON requests;
DROP FUNCTION count_usage;
ALTER TABLE recent_usage DROP COLUMN tokens;
CREATE FUNCTION count_request() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO recent_usage VALUES (NEW.account, NEW.made_at / 60000, NEW.made_at, 1)
    ON CONFLICT (account, minute) DO UPDATE SET last_at = NEW.made_at, requests = recent_usage.requests + 1;
    RETURN NULL;
END $$;
CREATE TRIGGER count_request AFTER INSERT ON requests FOR EACH ROW EXECUTE FUNCTION count_request();
ALTER TABLE requests RENAME COLUMN tokens TO input_tokens;
ALTER TABLE requests ADD COLUMN cached_tokens BIGINT NOT NULL DEFAULT 0;
ALTER TABLE requests ADD COLUMN output_tokens BIGINT NOT NULL DEFAULT 0;
ALTER TABLE requests ADD COLUMN priced_tokens BIGINT NOT NULL DEFAULT 0;
ALTER TABLE requests ADD COLUMN cost BIGINT NOT NULL DEFAULT 0;

-- Totals by the local day, which are kept for good.
CREATE TABLE daily_usage (
    day           TEXT NOT NULL,
    account       TEXT NOT NULL,
    project       TEXT NOT NULL,
    requests      BIGINT NOT NULL,
    input_tokens  BIGINT NOT NULL,
    cached_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    priced_tokens BIGINT NOT NULL,
    cost          BIGINT NOT NULL,
    PRIMARY KEY (day, account, project)
);
INSERT INTO daily_usage
    SELECT to_char(to_timestamp(made_at / 1000) AT TIME ZONE 'UTC', 'YYYY-MM-DD'), account, 'default', COUNT(*), SUM(input_tokens), 0, 0, 0, 0
    FROM requests WHERE input_tokens > 0 GROUP BY 1, 2;

-- The same totals by the minute, for eight days. They serve the daily limits, and periods that start within a day.
CREATE TABLE minute_usage (
    account       TEXT NOT NULL,
    minute        BIGINT NOT NULL,
    project       TEXT NOT NULL,
    day           TEXT NOT NULL,
    last_at       BIGINT NOT NULL,
    requests      BIGINT NOT NULL,
    input_tokens  BIGINT NOT NULL,
    cached_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    priced_tokens BIGINT NOT NULL,
    cost          BIGINT NOT NULL,
    PRIMARY KEY (account, minute, project)
);
CREATE INDEX minute_usage_by_minute ON minute_usage (minute);
INSERT INTO minute_usage
    SELECT account, made_at / 60000, 'default', MAX(to_char(to_timestamp(made_at / 1000) AT TIME ZONE 'UTC', 'YYYY-MM-DD')),
           MAX(made_at), COUNT(*), SUM(input_tokens), 0, 0, 0, 0
    FROM requests WHERE input_tokens > 0 AND made_at > (EXTRACT(EPOCH FROM now()) - 8 * 86400) * 1000 GROUP BY 1, 2;

-- Until when an owner has lifted a person's daily limits. What they used before then no longer counts towards those.
ALTER TABLE people ADD COLUMN limits_lifted_until BIGINT;
-- Whether a request waits for its person's limits to be lifted, or has yet to carry on since they were.
ALTER TABLE requests ADD COLUMN lift TEXT;
