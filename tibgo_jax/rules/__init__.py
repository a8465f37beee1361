"""The rules of the game. Depends on nothing else in the package but its settings base."""
