-- What a team adds: usage and its cost, rules offered from taps, the digest, and the console's logins.

-- The gateway's disk that holds work which was too large for the store.
ALTER TABLE sandboxes ADD COLUMN disk TEXT;
