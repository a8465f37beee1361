"""What a player thinks of a position, and of a whole game."""
