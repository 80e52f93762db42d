-- Fills a store to the counts in the table `size`.
--
-- The people are the members who speak in the benchmarks. Their past requests are in conversations that have since
-- been started afresh, so that the agent is shown as much history as on an empty store.
PRAGMA synchronous = OFF;
PRAGMA cache_size = -500000;
BEGIN;
CREATE TEMP TABLE numbers AS
    WITH RECURSIVE counting (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM counting WHERE n + 1 < (SELECT requests FROM size))
    SELECT n, 1000000 + n % people AS user, 'telegram:' || (1000000 + n % people) AS account,
           unixepoch() * 1000 - (requests - n) * 2000 AS at
    FROM counting, size;

INSERT INTO people (account, person, name, name_key)
    SELECT account, account, 'User ' || user, 'user ' || user FROM numbers, size WHERE n < people;

INSERT INTO rules (id, effect, scope, subject, subject_key, author, made_at)
    SELECT printf('%08x', n * 40503), 'allow', account,
           json_object('request', json_object('digest', printf('%064x', n), 'preview', 'request ' || n)),
           printf('%064x', n), 'telegram:1', at
    FROM numbers, size WHERE n < rules;

INSERT INTO requests (conversation, generation, account, origin, speaker, role, content, digest, has_third_party_text, state, reply,
                      input_tokens, made_at, ended_at)
    SELECT account, -1, account,
           json_object('kind', 'channel', 'platform', 'telegram', 'chat', '' || user, 'audience', 'direct',
                       'author', '' || user, 'badges', json_array()),
           'User ' || user, 'member', json_object('text', 'request ' || n, 'attachments', json_array()),
           printf('%064x', n), 0, 'answered', 'reply ' || n, 12, at, at + 1
    FROM numbers;

INSERT INTO daily_usage
    SELECT date(at / 1000, 'unixepoch'), account, 'default', COUNT(*), 12 * COUNT(*), 0, 0, 0, 0 FROM numbers GROUP BY 1, 2;

INSERT INTO audit (at, event, account, chat, request, detail)
    SELECT at, 'request_answered', account, account, n + 1, 'the reply is on its way' FROM numbers;

INSERT INTO inbox (event, taken_at) SELECT 'telegram:past:' || n, at FROM numbers;

-- As on any day but the first, the daily sweep has run.
INSERT INTO rate_limits (name, times, ends_at) VALUES ('sweep', 1, (unixepoch() + 86400) * 1000);
COMMIT;
PRAGMA wal_checkpoint(TRUNCATE);
