"""A player as a GTP engine, for Sabaki, GoGui and other controllers."""
