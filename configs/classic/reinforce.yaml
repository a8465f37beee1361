# For `tibgo reinforce`. The network and the rules are the model's.
iterations: 40

selfplay:
  boards: 128  # games in each iteration

learner:
  batch_size: 512
  updates: 8  # on those games alone, so about one pass over them
  learning_rate: 0.0005
  warmup_updates: 16
  averaged_updates: 32
  value_weight: 0.25
