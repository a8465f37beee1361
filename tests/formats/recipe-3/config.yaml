seed: 0
minutes: null
total_minutes: null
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
learner:
  batch_size: 16
  updates: 4
  optimizer: muon
  learning_rate: 0.017
  warmup_updates: 50
  decay_updates: 1
  final_rate_share: 0.1
  weight_decay: 0.03
  adam_epsilon: 1.0e-08
  gradient_clip: 2.0
  averaged_updates: 64
  study_updates: 2000
  policy_weight: 1.0
  value_weight: 6.0
  score_weight: 1.0
  ownership_weight: 15.0
  reply_policy_weight: 0.15
  soft_policy_weight: 2.0
  horizons_weight: 4.0
  losses: {}
hardware:
  devices: 2
  accelerator: optional
  precision: float32
  kernels: auto
checkpoints:
  every_seconds: auto
  keep: 2
  keep_models: 32
network:
  name: tinynet
  planes: komi
  heads: dense
  width: 8
  depth: 1
  capsules:
    inputs: 2
    hidden: 2
    hidden_length: 8
    outputs: 2
    rounds: 3
  without: []
  options: {}
  extra_heads: []
search:
  algorithm: gumbel
  simulations: 4
  moves_per_node: 8
  score_share: 0.25
  leaves: null
  candidates: 4
  value_scale: 2.0
  rescale_values: false
  exploration: 1.25
  untried_penalty: null
  temperature: 1.0
  noise_fraction: 0.25
  noise_alpha: 0.15
  sampled_moves: 30
selfplay:
  boards: 8
  moves: 32
  doubling_iterations: 0
  searched_share: 0.5
  keep_eyes: true
  settle_borders: true
  keep_sekis: true
  earliest_pass: 0.5
  opening_moves: 6
  settled_doubt: 0.15
  play_out_every: 5
  komi_spread: 4.0
  restart_share: 0.2
replay:
  moves_per_board: 64
  warmup_per_board: 16
  window_share: 0.15
  surprise_share: 0.5
  value_lambda: 0.9
match:
  every: 0
  games: 64
  simulations: 0
  opponent: pretrained,sims=0
