"""Boards, cards and figures as SVG, HTML and text, from plain arrays."""
