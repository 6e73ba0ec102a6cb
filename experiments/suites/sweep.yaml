# An example to copy. Each combination of the values under `sweep` is a row, and the rows are ranked by dev B³.
title: A sweep of EType+
seeds: [1, 2]
splits: [dev, test]
baselines: baselines.yaml

slurm:
  time: "2:00:00"
  memory: 8G

rows:
  - experiment: ../etype-plus.yaml
    sweep:
      model.features: [[type_pair], [head_type, tail_type]]
      training.learning_rate: [0.001, 0.01]
