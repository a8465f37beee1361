"""Whoever makes moves: their names and options, searches with weights, and outside engines."""
