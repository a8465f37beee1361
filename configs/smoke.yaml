# The whole pipeline at toy size, to check an installation. It learns next to nothing.
iterations: 3

network:
  width: 8
  depth: 1
  capsules: {inputs: 2, hidden: 2, hidden_length: 4, outputs: 2}

search:
  simulations: 4

selfplay:
  boards: 16
  moves: 16

replay:
  moves_per_board: 64
  warmup_per_board: 4

learner:
  batch_size: 32
  updates: 4

checkpoints:
  every_seconds: 0

match:
  every: 3
  games: 8
  opponent: random
