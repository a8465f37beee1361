# The most strength in half an hour on a few cores: a small residual network in place of TibetanGoTinyNet.
extends: cpu
minutes: 30

network:
  name: resnet
  width: 32
  depth: 4

replay:
  moves_per_board: 2048
  window_share: 0.25

learner:
  decay_updates: 14000
  final_rate_share: 0.1

checkpoints:
  every_seconds: 120

match:
  every: 100
