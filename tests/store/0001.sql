-- A row of every table, and every kind of rule and card. Serial ids are left to the database, and count from 1.

INSERT INTO people (account, person, name, name_key, handle, role, blocked) VALUES
    ('telegram:3', 'telegram:3', 'Alice', 'alice', 'alice_example', 'member', 0),
    ('slack:U0ALICE', 'telegram:3', 'Alice', 'alice', NULL, 'member', 0),
    ('telegram:4', 'telegram:4', 'Bob', 'bob', NULL, 'member', 0),
    ('telegram:7', 'telegram:7', NULL, NULL, NULL, 'member', 0),
    ('telegram:8', 'telegram:8', NULL, NULL, NULL, 'member', 1);

INSERT INTO group_members (account, name) VALUES
    ('telegram:4', 'devs');

INSERT INTO chats (chat, role, alias) VALUES
    ('telegram:-55', 'member', 'telegram:-1055'),
    ('telegram:-1055', 'member', 'telegram:-55');

INSERT INTO claims (slot, digest, role, expires_at) VALUES
    ('start-up', 'f2bfe4ec4ed97bde90d4bf53d87672314fcc845a09121fd48038c6b110b44356', 'owner', 4102444800000);

INSERT INTO ignored (account, name, handle, chat, cause, events, last_at) VALUES
    ('telegram:5', 'NULL', NULL, 'telegram:5', 'guest', 3, 4102444800000);

INSERT INTO rules (id, effect, scope, subject, meaning, author, made_at, expires_at) VALUES
    ('00000001', 'allow', 'telegram:3', '{"request":{"digest":"23004ab7918a3f1211548181cfe43fb6fd005a48ed38f03b358733dd74ea6538","preview":"what is the status?"}}', 'c8a587a4182fb836a7abdcc93d8f3a1e249f95d649e761d784030e592a4098b2', 'telegram:1', 4102444800000, 4102531200000),
    ('00000002', 'allow', 'group:devs', '"anything"', 'f02d901a74917f84c08df6dd40ae5bbacaeb8bec1035dfff67b52f0ccab5fd85', 'telegram:1', 4102444800000, 4102531200000),
    ('00000003', 'deny', 'telegram:7', '"anything"', 'f02d901a74917f84c08df6dd40ae5bbacaeb8bec1035dfff67b52f0ccab5fd85', 'telegram:1', 4102444800000, NULL),
    ('00000004', 'allow', 'telegram:7', '{"request":{"digest":"23004ab7918a3f1211548181cfe43fb6fd005a48ed38f03b358733dd74ea6538","preview":"what is the status?"}}', 'c8a587a4182fb836a7abdcc93d8f3a1e249f95d649e761d784030e592a4098b2', 'telegram:1', 4102444800000, 4102531200000),
    ('00000005', 'allow', 'telegram:3', '{"action":{"digest":"a8d3d30df277cec3bb7313dd5c23ecf1e4e1c85e5c5a1ea0ec71f3a709f71141","preview":"notes.add_note"}}', '84f555ca5f22f222d2529dd3402fe6129ed9696464cf840acb74f87a4bfbde4b', 'telegram:1', 4102444800000, 4102531200000),
    ('00000006', 'deny', 'everyone', '{"tool":"deploy"}', '02ba39385121cb9e61a8503c23b0e208f31597b53f4e6038fdc31721f9449a84', 'telegram:1', 4102444800000, NULL),
    ('00000007', 'allow', 'chat:telegram:-1005', '{"run":"make test"}', '5ec6ea85ce284bae6e347a5f5abd5e5f62271f8401b2707b3ab23cb6bc872241', 'telegram:1', 4102444800000, 4102531200000),
    ('00000008', 'allow', 'telegram:4', '{"task":{"chat":"telegram:-1005","thread":null}}', '9fba2d978a970b28f082785e52526b6955937fa982d0f38104aac10994bbf863', 'telegram:1', 4102444800000, 4102531200000),
    ('00000009', 'allow', 'everyone', '{"words":"questions about deploys"}', '27d7357f3604fa64cf37b1cfeade42c11598a96fb37e7c1b3959025a21ac0fc0', 'telegram:1', 4102444800000, 4102531200000);

INSERT INTO inbox (event, taken_at) VALUES
    ('telegram:900:1', 4102444800000);

INSERT INTO album_parts (album, message, engaged, due_at) VALUES
    ('telegram:5 telegram:-1005 1', '{"key":"900:2","id":"2","origin":{"kind":"channel","platform":"telegram","workspace":null,"chat":"-1005","thread":null,"audience":"shared","author":"5","author_workspace":null,"badges":[]},"author":{"kind":"human","name":"Stranger","handle":null,"email":null},"chat_name":"The team","content":{"text":"hello","quote":{"kind":"forward","author":null,"text":"quoted"},"attachments":[{"kind":"photo","name":null,"media_type":"image/jpeg","bytes":10,"handle":"file-1"}]},"addressing":"mention","mentions":[],"reply_to":null,"album":"1"}', 0, 4102444800000);

INSERT INTO conversations (conversation, generation, session) VALUES
    ('telegram:-1005', 1, 'a-session');

INSERT INTO requests (conversation, generation, account, origin, speaker, role, message, chat_name, content, digest, borrowed, state, reply, made_at, ended_at) VALUES
    ('telegram:-1005', 1, 'telegram:3', '{"kind":"channel","platform":"telegram","workspace":null,"chat":"-1005","thread":null,"audience":"shared","author":"3","author_workspace":null,"badges":[]}', 'Alice', 'member', NULL, 'The team', '{"text":"an old request","quote":null,"attachments":[]}', '2c51c8d563c31771f2e1c57ae5485208563a2b7134281e092d9e5bb8c8f5d301', 0, 'answered', 'an old reply', 4102444800000, 4102444800000),
    ('telegram:-1005', 1, 'telegram:3', '{"kind":"channel","platform":"telegram","workspace":null,"chat":"-1005","thread":null,"audience":"shared","author":"3","author_workspace":null,"badges":[]}', 'Alice', 'member', NULL, 'The team', '{"text":"a held request","quote":null,"attachments":[]}', '7ec66babbbe5b605fd8d6b16b3d4ca1b770ba2dc7beba30f7bd474d8a6b4d488', 0, 'held', NULL, 4102444800000, NULL),
    ('telegram:-1005', 1, 'telegram:3', '{"kind":"channel","platform":"telegram","workspace":null,"chat":"-1005","thread":null,"audience":"shared","author":"3","author_workspace":null,"badges":[]}', 'Alice', 'member', NULL, 'The team', '{"text":"a parked request","quote":null,"attachments":[]}', 'ddefbe3b434b9dd21b44ce1c57259cc7ee8b763c9b290565bc23a8c63a0fbcc4', 0, 'parked', NULL, 4102444800000, NULL),
    ('telegram:-1005', 1, 'telegram:3', '{"kind":"channel","platform":"telegram","workspace":null,"chat":"-1005","thread":null,"audience":"shared","author":"3","author_workspace":null,"badges":[]}', 'Alice', 'member', NULL, 'The team', '{"text":"a vetted request","quote":null,"attachments":[]}', 'af8dc4f8956695af7182e26c4d221fb33b8a90c010a9d3128a5ca0ddc0d3fb9c', 0, 'vetting', NULL, 4102444800000, NULL);

INSERT INTO turn_grants (request, account, conversation, digest, expires_at) VALUES
    (3, 'telegram:3', 'telegram:-1005', 'ddefbe3b434b9dd21b44ce1c57259cc7ee8b763c9b290565bc23a8c63a0fbcc4', 4102531200000);

INSERT INTO actions (request, digest, action, state) VALUES
    (3, 'a8d3d30df277cec3bb7313dd5c23ecf1e4e1c85e5c5a1ea0ec71f3a709f71141', '{"tool":{"server":"notes","name":"add_note"},"arguments":{"text":"a note"},"folder":"/srv/workspace","kind":{"server":{"risk":"mild","needs":[]}}}', 'asked');

INSERT INTO fallbacks (id, destination, words, due_at) VALUES
    ('0123456789abcdef', '{"direct":"telegram:1"}', '[{"plain":"It gave no answer."}]', 0);

INSERT INTO jobs (id, account, plan, due_at, expires_at) VALUES
    ('0000000a', 'telegram:3', '{"stamp":{"maker":{"kind":"channel","platform":"telegram","workspace":null,"chat":"-1005","thread":null,"audience":"shared","author":"3","author_workspace":null,"badges":[]},"role":"member"},"maker_name":"Alice","schedule":{"cron":"30 9 * * *","zone":"Europe/Paris"},"prompt":"the news","borrowed":false}', 4102444800000, 4102531200000);

INSERT INTO cards (id, requester, request, matter, body, outcome, decider, sequel, raised_at, expires_at, due_at) VALUES
    ('0000000000000001', 'telegram:3', 2, '{"request":{"request":2,"offer":{"exact":null,"similar":null,"task":{"task":{"chat":"telegram:-1005","thread":null}},"scopes":["telegram:3","everyone"]}}}', '[{"bold":"Alice"},{"plain":" asks:"},{"block":"card 1"},{"plain":"Held because no rule allows it."},{"code":"telegram:3"}]', NULL, NULL, NULL, 4102444800000, 4102531200000, 4102531200000),
    ('0000000000000002', 'telegram:3', 3, '{"action":{"request":3,"action":{"tool":{"server":"notes","name":"add_note"},"arguments":{"text":"a note"},"folder":"/srv/workspace","kind":{"server":{"risk":"mild","needs":[]}}},"guards":["ssrf"],"offer":{"exact":null,"similar":null,"task":{"task":{"chat":"telegram:-1005","thread":null}},"scopes":["telegram:3","everyone"]}}}', '[{"bold":"Alice"},{"plain":" asks:"},{"block":"card 2"},{"plain":"Held because no rule allows it."},{"code":"telegram:3"}]', NULL, NULL, NULL, 4102444800001, 4102531200000, 4102531200000),
    ('0000000000000003', 'telegram:3', 4, '{"reply":{"request":4,"reply":"a held reply","guards":[]}}', '[{"bold":"Alice"},{"plain":" asks:"},{"block":"card 3"},{"plain":"Held because no rule allows it."},{"code":"telegram:3"}]', NULL, NULL, NULL, 4102444800002, 4102531200000, 4102531200000),
    ('0000000000000004', 'telegram:2', NULL, '{"change":{"change":{"rule":{"effect":"allow","scope":"everyone","subject":"anything","lifetime":{"for":{"secs":60,"nanos":0}}}},"asked_in":{"chat":"telegram:-1005","thread":null}}}', '[{"bold":"Alice"},{"plain":" asks:"},{"block":"card 4"},{"plain":"Held because no rule allows it."},{"code":"telegram:3"}]', NULL, NULL, NULL, 4102444800003, 4102531200000, 4102531200000),
    ('0000000000000005', 'telegram:5', NULL, '{"first_contact":{"key":"900:2","id":"2","origin":{"kind":"channel","platform":"telegram","workspace":null,"chat":"-1005","thread":null,"audience":"shared","author":"5","author_workspace":null,"badges":[]},"author":{"kind":"human","name":"Stranger","handle":null,"email":null},"chat_name":"The team","content":{"text":"hello","quote":{"kind":"forward","author":null,"text":"quoted"},"attachments":[{"kind":"photo","name":null,"media_type":"image/jpeg","bytes":10,"handle":"file-1"}]},"addressing":"mention","mentions":[],"reply_to":null,"album":"1"}}', '[{"bold":"Alice"},{"plain":" asks:"},{"block":"card 5"},{"plain":"Held because no rule allows it."},{"code":"telegram:3"}]', NULL, NULL, NULL, 4102444800004, 4102531200000, 4102531200000),
    ('0000000000000006', 'telegram:4', NULL, '{"merge":["slack:U0BOB","telegram:4"]}', '[{"bold":"Alice"},{"plain":" asks:"},{"block":"card 6"},{"plain":"Held because no rule allows it."},{"code":"telegram:3"}]', NULL, NULL, NULL, 4102444800005, 4102531200000, 4102531200000),
    ('0000000000000007', 'telegram:3', 1, '{"request":{"request":1,"offer":{"exact":null,"similar":null,"task":{"task":{"chat":"telegram:-1005","thread":null}},"scopes":["telegram:3","everyone"]}}}', '[{"bold":"Alice"},{"plain":" asks:"},{"block":"card 7"},{"plain":"Held because no rule allows it."},{"code":"telegram:3"}]', '[{"plain":"Approved."}]', 'telegram:1', '{"lifetime":["telegram:3","anything"]}', 4102444800000, 4102531200000, 4102531200000);

INSERT INTO card_copies (card, destination, reader, chat, message) VALUES
    ('0000000000000007', '{"direct":"telegram:1"}', 'owner', 'telegram:1', '50');

INSERT INTO outbox (lane, destination, errand, message, request, nonce, made_at, tried_at, due_at) VALUES
    ('chat:telegram:-1005', '{"place":{"place":{"chat":"telegram:-1005","thread":null},"reply_to":null}}', '"post"', '{"reply":"a reply that was waiting, with ''quotes'', a \\\\ and\na second line"}', 1, '0123456789abcdef', 4102444800000, 4102444800000, 4102444800000);

INSERT INTO notes (name, value) VALUES
    ('exam a-model', '{"unfit":"it allowed too much"}'),
    ('tainted-remotes', '["origin"]');

INSERT INTO tallies (name, times, ends_at) VALUES
    ('sweep', 1, 4102444800000);

INSERT INTO audit (at, event, account, actor, chat, request, card, rule, digest, detail) VALUES
    (4102444800000, 'card_approved', 'telegram:3', 'telegram:1', NULL, 1, '0000000000000007', NULL, NULL, '“Approve” on the request card'),
    (4102444800000, 'request_answered', 'telegram:3', NULL, 'telegram:-1005', 1, NULL, NULL, 'bc11142df85b9c60aca26d56508175cd779576e3e17cf6d8e8128eaece28e960', '');
