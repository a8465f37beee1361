# For `tibgo fit network`. The trunk is that of `cpu`, so that `tibgo train cpu --init-from` takes the result.
extends: cpu
minutes: null
iterations: 20

network:
  heads: pooled
  planes: knowledge  # all games are taken to have one komi, so there is none to learn; `train` adds that plane

learner:
  updates: 100
  decay_updates: 2000
  weight_decay: 0.0001
  ownership_weight: 1.5
  value_weight: 0.25  # a game has a hundred moves but one result, which is soon learned by heart

checkpoints:
  every_seconds: 0  # so that every iteration is a player
