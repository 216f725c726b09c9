DROP TABLE throttles, setup_links, reset_links, invitations, known_devices, sessions, salt_seed, people;
