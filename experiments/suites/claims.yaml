title: "Claims in the text: EType+ matches EType, types lift Simon, and V rewards many clusters"
baselines: baselines.yaml

slurm:
  time: "2:00:00"
  memory: 8G

rows:
  # EType's cap keeps the commonest type pairs, so that both models have the same number of clusters.
  - { experiment: ../etype.yaml, set: { model.clusters: 10 } }
  - { experiment: ../etype-plus.yaml, set: { model.clusters: 10 } }
  - { experiment: ../etype.yaml, set: { model.clusters: 16 } }
  - { experiment: ../etype-plus.yaml, set: { model.clusters: 16 } }
  - experiment: ../simon.yaml
    paper: { test: { b3_f1: 39.4 } }
  - name: Simon with entity types
    experiment: ../simon.yaml
    set: { model.features: [type_pair] } # how the types enter is [ours]
    paper: { test: { b3_f1: 42.74 } }
