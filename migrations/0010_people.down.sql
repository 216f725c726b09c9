DROP TABLE setup_links, sign_in_attempts, sessions, people;
