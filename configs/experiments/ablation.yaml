# The paper names no opponent. Without coordinate attention, `tinynet` is `ghost_capsule_unet`.
title: The ablation of coordinate attention
equal: [updates, games]

matches:
  - name: with against without
    second: {set: {network.name: ghost_capsule_unet}}
    paper: 75

scales:
  reduced:
    config: paper-cpu
    seeds: [1, 2]
    player: sims=16
  paper:
    config: paper
    player: sims=200,search=puct,moves=all
