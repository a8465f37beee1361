# A toy run with each part of my_parts.py.
extends: smoke
rules: {size: 5}
network:
  name: placed
  planes: bare
  options: {dropout: 0.1}
learner:
  optimizer: lion
  losses: {survival: 0.5, reply: 0.15}
match: {every: 0}
