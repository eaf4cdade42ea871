"""The status page: its server, and the three files that a browser gets."""
