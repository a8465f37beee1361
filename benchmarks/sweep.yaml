# For startup.py: three rates and three seeds of a tiny network, at 384 updates a run.
title: A sweep of rates
config: base
set:
  rules.size: 5
  network.width: 8
  network.depth: 1
  minutes: null
  iterations: 12
grid:
  learner.learning_rate: [0.003, 0.01, 0.03]
seeds: [1, 2, 3]
games: 16
player: sims=0
matches:
  - name: against random
    second: {player: random}
