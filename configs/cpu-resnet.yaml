# The most strength a minute on a few cores: a small residual network in place of TibetanGoTinyNet.
extends: cpu

network:
  name: resnet
  depth: 3

learner:
  decay_updates: 14000
