"""Matches, their intervals, and ratings."""
