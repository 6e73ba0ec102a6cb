title: The prompt model beside Table 1's models
note: The prompt model is not in the paper. It reads no label and has no epochs; its seed matters only above 12,000 pairs.
seeds: [1, 2, 3]
splits: [test, transfer]
baselines: baselines.yaml

slurm:
  time: "4:00:00"
  memory: 8G

rows:
  - name: Prompt, choosing c
    experiment: ../prompt.yaml
  - experiment: ../prompt.yaml
    set: { model.clusters: 10 }
  - experiment: ../prompt.yaml
    set: { model.clusters: 16 }
  - rows_of: table1.yaml
