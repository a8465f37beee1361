"""States to network input planes."""
