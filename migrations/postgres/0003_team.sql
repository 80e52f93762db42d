-- What a team adds: usage and its cost, rules offered from taps, the digest, and the console's logins.

-- The gateway's disk that holds work which was too large for the store.
ALTER TABLE sandboxes ADD COLUMN disk TEXT;
-- Deputies are looked up for every card, and their copies of cards are closed when their rule ends.
CREATE INDEX rules_of_deputies ON rules (expires_at) WHERE subject = '"deputy"';
ALTER TABLE card_copies ADD COLUMN closed BIGINT NOT NULL DEFAULT 0;
