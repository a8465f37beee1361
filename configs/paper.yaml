# The settings of Li et al. 2024, for an accelerator. An iteration is one of the paper's epochs.
iterations: 150

network:
  heads: paper

search:
  algorithm: puct
  simulations: 200
  sampled_moves: 30
  moves_per_node: null

selfplay:  # The paper does not say how much self-play goes to an epoch.
  boards: 400
  moves: 40
  keep_eyes: false
  settle_borders: false
  earliest_pass: 0

replay:
  moves_per_board: 1250  # 500,000 positions over the 400 boards
  warmup_per_board: 12

learner:
  batch_size: 128
  updates: 1000
  learning_rate: 0.001
  adam_epsilon: 1.5e-4
  gradient_clip: 0.25
  weight_decay: 0
  value_weight: 1.5
