CREATE TABLE fruit (id INTEGER PRIMARY KEY, name TEXT NOT NULL, price REAL);
INSERT INTO fruit VALUES (1, 'pear', 1.25), (2, 'plum', NULL);
CREATE INDEX by_name ON fruit (name);
