"""Networks. They see arrays only, never a game."""
