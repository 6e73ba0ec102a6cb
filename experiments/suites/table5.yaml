title: "Table 5: the models, with every measure"
note: A row marked ‡ repeats our runs of that model, to stand beside the authors' own implementation of it on their data.
metrics: [b3_f1, b3_precision, b3_recall, v_measure, homogeneity, completeness, ari]
baselines: baselines.yaml

slurm:
  time: "2:00:00"
  memory: 8G

rows:
  - rows_of: table1.yaml
  - name: March (Ls+Ld) ‡
    experiment: ../march-ls-ld.yaml
    set: { model.clusters: 10 }
    paper:
      test: { b3_f1: 38.7, b3_precision: 30.9, b3_recall: 51.7, v_measure: 37.6, homogeneity: 31.0, completeness: 47.7, ari: 26.1 }
  - name: Simon ‡
    experiment: ../simon.yaml
    set: { model.clusters: 10 }
    paper:
      test: { b3_f1: 32.6, b3_precision: 28.2, b3_recall: 38.9, v_measure: 30.5, homogeneity: 26.1, completeness: 36.8, ari: 23.8 }
  - name: March ‡
    experiment: ../march.yaml
    set: { model.clusters: 100 }
    paper:
      test: { b3_f1: 34.8, b3_precision: 24.4, b3_recall: 62.4, v_measure: 25.9, homogeneity: 18.7, completeness: 42.7, ari: 13.1 }
