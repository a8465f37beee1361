"""Players that rest on knowledge, and learning from records. Training from self-play uses none of it."""
