# Half an hour on two cores: a small residual network in place of TibetanGoTinyNet, at fixed sizes.
extends: cpu
minutes: 30

network:
  name: resnet
  width: 32
  depth: 4

search:
  simulations: 4
  candidates: 4

selfplay:
  boards: 128
  moves: 32

replay:
  moves_per_board: 2048
  window_share: 0.25

learner:
  batch_size: 128
  updates: 32
  learning_rate: 0.01
  decay_updates: 14000

checkpoints:
  every_seconds: 120

match:
  games: 64
