-- For an execution with no hash, a digest of what was reported. Empty matches any.
ALTER TABLE triage ADD COLUMN content TEXT NOT NULL DEFAULT '';
