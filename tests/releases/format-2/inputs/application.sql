CREATE TABLE issues (id INTEGER PRIMARY KEY, body TEXT, team TEXT);
INSERT INTO issues VALUES
    (1, 'I was charged twice for one invoice', 'billing'),
    (2, 'Please refund my last payment', 'billing'),
    (3, 'I cannot log in with my password', 'support'),
    (4, 'The app crashes when I log in', 'support'),
    (5, 'My invoice shows the wrong payment', NULL);
CREATE TABLE chats (id INTEGER PRIMARY KEY, body TEXT, team TEXT);
INSERT INTO chats VALUES
    (1, 'where is my refund', 'billing'),
    (2, 'the reset link is broken', 'support');
CREATE TABLE notes (shop TEXT, number INTEGER, body TEXT, team TEXT, PRIMARY KEY (shop, number));
INSERT INTO notes VALUES
    ('north', 1, 'the card was declined', 'billing'),
    ('south', 1, 'the screen stays dark', 'support')
