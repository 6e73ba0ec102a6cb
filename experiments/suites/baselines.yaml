# What a score is worth: these rows stand under each table.
title: Baselines

slurm:
  time: "0:30:00"
  memory: 8G

rows:
  - name: Untrained EType+
    experiment: ../etype-plus.yaml
    set: { training.epochs: 0 } # a random map from type pairs to clusters
  - name: One cluster
    fixed: one_cluster
  - name: One cluster per pair
    fixed: one_per_pair
    paper: { test: { v_measure: 43.77 } }
