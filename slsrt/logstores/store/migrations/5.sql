-- It counts the commits that added no logs. `store.db-ends` notes it too, so that a loss shows.
ALTER TABLE settings ADD COLUMN changes INTEGER NOT NULL DEFAULT 0;
