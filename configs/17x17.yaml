# The recipe on the traditional board, with its twelve starting stones.
extends: base

rules:
  size: 17
