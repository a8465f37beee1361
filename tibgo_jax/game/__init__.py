"""The rules as pure functions of one board, and the planes that a network sees."""
