-- Fills a store with a year of a team of 50: a million requests in three projects, of which one in eleven took a tap.
PRAGMA synchronous = OFF;
PRAGMA cache_size = -500000;
BEGIN;
CREATE TEMP TABLE numbers AS
    WITH RECURSIVE counting (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM counting WHERE n < 999999)
    SELECT n, 1000000 + n % 50 AS user, 'telegram:' || (1000000 + n % 50) AS account,
           unixepoch() * 1000 - (1000000 - n) * 31536 AS at,
           CASE n % 3 WHEN 0 THEN 'default' WHEN 1 THEN 'shop' ELSE 'docs' END AS project,
           CASE WHEN n % 209 = 0 THEN 'refused' WHEN n % 97 = 0 THEN 'stopped' ELSE 'answered' END AS state,
           CASE WHEN n % 209 = 0 THEN 'denied' WHEN n % 11 = 0 THEN 'approved' END AS ruling
    FROM counting;

INSERT INTO people (account, person, name, name_key, role)
    SELECT account, account, 'User ' || user, 'user ' || user, 'member' FROM numbers WHERE n < 50;

INSERT INTO rules (id, effect, scope, subject, subject_key, author, made_at)
    SELECT printf('%08x', n * 40503), 'allow', account, json_object('host', 'host' || n || '.example'),
           printf('%064x', n), 'telegram:1', at
    FROM numbers WHERE n < 200;

-- Text is kept for the last 30 days.
INSERT INTO requests (conversation, generation, account, origin, speaker, role, content, digest, has_third_party_text, state, reply,
                      input_tokens, made_at, ended_at)
    SELECT account, -1, account,
           json_object('kind', 'channel', 'platform', 'telegram', 'chat', '' || user, 'audience', 'direct', 'author', '' || user,
                       'badges', json_array(), 'placement',
                       IIF(project = 'default', NULL, json_object('project', project, 'is_personal', json('false')))),
           'User ' || user, 'member', IIF(n > 920000, json_object('text', 'request ' || n, 'attachments', json_array()), NULL),
           printf('%064x', n), 0, state, IIF(n > 920000, 'reply ' || n, NULL), 12, at, at + 1
    FROM numbers;

INSERT INTO daily_usage
    SELECT date(at / 1000, 'unixepoch'), account, project, COUNT(*), 12 * COUNT(*), 0, 0, 12 * COUNT(*), 36000 * COUNT(*)
    FROM numbers GROUP BY 1, 2, 3;

INSERT INTO audit (at, event, account, actor, chat, request, detail)
    SELECT at, event, account, actor, account, n + 1, '' FROM (
        SELECT n, at, account, 'card_' || ruling AS event, 'telegram:1' AS actor FROM numbers WHERE ruling IS NOT NULL
        UNION ALL SELECT n, at, account, 'request_' || state, NULL FROM numbers
    ) ORDER BY n, event;

INSERT INTO decisions (card, request, account, project, origin, kind, asked_for, ruling, decided_at)
    SELECT printf('%016x', n), id, numbers.account, numbers.project, origin, printf('%064x', user), '"request"', ruling, at
    FROM numbers JOIN requests ON id = n + 1 WHERE ruling IS NOT NULL AND n > 920000;

-- As on any day but the first, the daily sweep has run.
INSERT INTO rate_limits (name, times, ends_at) VALUES ('sweep', 1, (unixepoch() + 86400) * 1000);
COMMIT;
PRAGMA wal_checkpoint(TRUNCATE);
