# For `tibgo reinforce`. The network and the rules are the model's.
iterations: 24

selfplay:
  boards: 128  # games in each iteration

# With 0 and 1 these give plain REINFORCE, whose one win or loss for forty moves is mostly noise.
search:
  score_share: 0.75  # of the reward; `paper` heads predict no lead, and take 0
replay:
  value_lambda: 0.7

learner:
  batch_size: 512
  updates: 8  # on those games alone, so about one pass over them
  learning_rate: 0.0004
  warmup_updates: 16
  decay_updates: 176
  averaged_updates: 32
  value_weight: 0.25
