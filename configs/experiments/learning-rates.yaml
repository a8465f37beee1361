title: TibetanGoTinyNet's learning rates, head to head (Fig. S3)

matches:
  - name: 0.001 against 0.1
    second: {set: {learner.learning_rate: 0.1}}
    paper: 0.1 does not converge
  - name: 0.001 against 0.01
    second: {set: {learner.learning_rate: 0.01}}
    paper: above 50%
  - name: 0.001 against 0.005
    second: {set: {learner.learning_rate: 0.005}}
    paper: above 50%
  - name: 0.001 against 0.0001
    second: {set: {learner.learning_rate: 0.0001}}
    paper: above 50%

scales:
  reduced:
    config: paper-cpu
    seeds: [1]
    player: sims=16
  paper:
    config: paper
    player: sims=200,search=puct,moves=all
