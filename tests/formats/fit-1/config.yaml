seed: 0
minutes: null
iterations: 1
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
  planes: rules
  heads: pooled
  width: 72
  depth: 3
  capsules:
    inputs: 8
    hidden: 8
    hidden_length: 16
    outputs: 3
    rounds: 3
  without: []
search:
  algorithm: gumbel
  simulations: 32
  moves_per_node: 8
  score_share: 0.0
  candidates: null
  value_scale: 0.1
  rescale_values: true
  exploration: 1.25
  noise_fraction: 0.25
  noise_alpha: 0.15
  sampled_moves: 30
selfplay:
  boards: 128
  moves: 32
  keep_eyes: true
  settle_borders: true
  earliest_pass: 0.5
  opening_moves: 0
  settled_doubt: 0.0
  play_out_every: 5
  lead_in_value: true
replay:
  moves_per_board: 512
  warmup_per_board: 16
  window_share: 1.0
  value_lambda: 1.0
learner:
  batch_size: 8
  updates: 1
  optimizer: adamw
  learning_rate: 0.002
  warmup_updates: 0
  decay_updates: 6000
  final_rate_share: 0.02
  weight_decay: 0.1
  adam_epsilon: 1.0e-08
  gradient_clip: 2.0
  averaged_updates: 1
  study_updates: 2000
  value_weight: 1.0
  score_weight: 1.0
  ownership_weight: 1.5
hardware:
  devices: null
  precision: float32
  kernels: auto
checkpoints:
  every_seconds: 60.0
  keep: 2
  keep_models: 32
match:
  every: 10
  games: 64
  simulations: 0
  opponent: random
