"""Boards, tables and progress for people to read."""
