seed: 0
minutes: null
iterations: 2
rules:
  base: tibetan
  size: 5
  first_player: white
  black_stones: []
  white_stones: []
  recapture: ban
  max_moves: 50
  corner_bonus: 20.0
  centre_bonus: 5.0
  group_tax: 1.0
  symbol_bonus: 8.0
  symbols: []
  komi: -1.0
network:
  name: tinynet
  heads: pooled
  width: 4
  depth: 1
  capsules:
    inputs: 2
    hidden: 2
    hidden_length: 2
    outputs: 2
    rounds: 2
search:
  algorithm: gumbel
  simulations: 2
  moves_per_node: 8
  candidates: null
  value_scale: 0.1
  rescale_values: true
  exploration: 1.25
  noise_fraction: 0.25
  noise_alpha: 0.15
  sampled_moves: 30
selfplay:
  boards: 8
  moves: 8
  keep_eyes: true
  settle_borders: true
  earliest_pass: 0.5
replay:
  moves_per_board: 16
  warmup_per_board: 2
learner:
  batch_size: 8
  updates: 2
  learning_rate: 0.001
  warmup_updates: 0
  decay_updates: null
  final_rate_share: 0.1
  weight_decay: 0.0001
  adam_epsilon: 1.0e-08
  gradient_clip: 2.0
  value_weight: 1.0
  score_weight: 1.0
  ownership_weight: 1.5
hardware:
  devices: null
  precision: float32
  kernels: plain
checkpoints:
  every_seconds: 999.0
  keep: 2
  keep_models: 32
match:
  every: 0
  games: 64
  simulations: 0
  opponent: random
