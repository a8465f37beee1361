"""Records of games: SGF, and the count at their end."""
