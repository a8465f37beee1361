title: TibetanGoTinyNet against the other U-Nets, by learning rate (Table S1)
equal: [updates, games]

grid:
  learner.learning_rate: [0.1, 0.01, 0.005, 0.001, 0.0001]

matches:
  - name: tinynet against res_unet
    second: {set: {network.name: res_unet}}
    paper: {0.1: 49, 0.01: 58, 0.005: 62, 0.001: 78, 0.0001: 55}
  - name: tinynet against res_unet_attention
    second: {set: {network.name: res_unet_attention}}
    paper: {0.1: 51, 0.01: 64, 0.005: 66, 0.001: 75, 0.0001: 59}
  - name: tinynet against ghost_unet
    second: {set: {network.name: ghost_unet}}
    paper: {0.1: 48, 0.01: 60, 0.005: 61, 0.001: 76, 0.0001: 59}
  - name: tinynet against ghost_capsule_unet
    second: {set: {network.name: ghost_capsule_unet}}
    paper: {0.1: 52, 0.01: 56, 0.005: 58, 0.001: 64, 0.0001: 57}

scales:
  reduced:
    config: paper-cpu
    seeds: [1, 2]
    player: sims=16
    grid:
      learner.learning_rate: [0.001]
  averaged:  # `reduced` with averaged weights, and seeds enough for an interval
    config: paper-cpu
    set: {learner.averaged_updates: 128}
    seeds: [1, 2, 3, 4]
    equal: [updates, minutes]
    player: sims=16
    grid:
      learner.learning_rate: [0.001]
  paper:
    config: paper
    player: sims=200,search=puct,moves=all
