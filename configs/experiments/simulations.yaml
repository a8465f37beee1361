title: TibetanGoTinyNet against the other U-Nets, by simulations in training (Fig. S4)
equal: [updates, games]

matches:
  - name: tinynet against res_unet
    second: {set: {network.name: res_unet}}
    paper: above 50%, and growing
  - name: tinynet against res_unet_attention
    second: {set: {network.name: res_unet_attention}}
    paper: above 50%, and growing
  - name: tinynet against ghost_unet
    second: {set: {network.name: ghost_unet}}
    paper: above 50%, and growing
  - name: tinynet against ghost_capsule_unet
    second: {set: {network.name: ghost_capsule_unet}}
    paper: above 50%, and growing

scales:
  reduced:
    config: paper-cpu
    seeds: [1]
    player: sims=16
    grid:
      search.simulations: [8, 16]
  paper:
    config: paper
    player: sims=200,search=puct,moves=all
    grid:
      search.simulations: [50, 100, 200, 300]
