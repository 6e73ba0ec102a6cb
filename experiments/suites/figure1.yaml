title: "Figure 1: the link predictor under fixed relations"
shows: link_loss
seeds: [1, 2, 3]

# An epoch of the sample is six steps, so it needs more of them.
set_for:
  sample: { training.epochs: 300 }

set:
  training.epochs: 30 # [ours]
  training.anneal: 1 # [ours]; EType+'s rate would be all but zero by epoch 20

slurm:
  time: "2:00:00"
  memory: 8G

# This row gives the link predictor's and the optimiser's settings. Its encoder is not used.
rows:
  - experiment: ../etype-plus.yaml
