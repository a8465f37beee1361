# Time on 9×9 is not counted, as that model is taken to be at hand.
title: 11×11 by transfer from 9×9, against training from scratch

set:
  rules.size: 11

matches:
  - name: a third of the training
    first: {init_from: {rules.size: 9}, share: 0.33}
  - name: two thirds of the training
    first: {init_from: {rules.size: 9}, share: 0.67}
    paper: 45% to 50%
  - name: the same training
    first: {init_from: {rules.size: 9}}

scales:
  reduced:
    config: paper-cpu
    seeds: [1]
    player: sims=16
  paper:
    config: paper
    player: sims=200,search=puct,moves=all
