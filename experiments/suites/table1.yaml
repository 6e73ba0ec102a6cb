# `paper` holds the figures of the paper's Tables 1 and 5: `test` is NYT-FB, and `transfer` is TACRED.
# For TACRED they all come from the authors' own implementations.
title: "Table 1: the models"
seeds: [1, 2, 3]
splits: [test, transfer]
metrics: [b3_f1, v_measure, ari]
baselines: baselines.yaml

# What `relmine slurm` asks for, for each task. docs/clusters.md lists the other keys.
slurm:
  time: "2:00:00"
  memory: 8G

rows:
  - experiment: ../rel-lda.yaml
    set: { model.clusters: 10 }
    paper:
      test: { b3_f1: 29.1, b3_precision: 24.8, b3_recall: 35.2, v_measure: 30.0, homogeneity: 26.1, completeness: 35.1, ari: 13.3 }
  # Table 1 prints V as 34.7; the homogeneity and completeness give 37.4.
  - experiment: ../rel-lda1.yaml
    set: { model.clusters: 10 }
    paper:
      test: { b3_f1: 36.9, b3_precision: 30.4, b3_recall: 47.0, v_measure: 37.4, homogeneity: 31.9, completeness: 45.1, ari: 24.2 }
  - experiment: ../march-ls-ld.yaml
    set: { model.clusters: 10 }
    paper:
      test: { b3_f1: 37.5, b3_precision: 31.1, b3_recall: 47.4, v_measure: 38.7, homogeneity: 32.6, completeness: 47.8, ari: 27.6 }
      transfer: { b3_f1: 31.0, b3_precision: 21.7, b3_recall: 54.9, v_measure: 43.8, homogeneity: 35.5, completeness: 57.2, ari: 22.6 }
  - experiment: ../simon.yaml
    set: { model.clusters: 10 }
    paper:
      test: { b3_f1: 39.4, b3_precision: 32.2, b3_recall: 50.7, v_measure: 38.3, homogeneity: 32.2, completeness: 47.2, ari: 33.8 }
      transfer: { b3_f1: 15.7, b3_precision: 12.1, b3_recall: 22.4, v_measure: 17.1, homogeneity: 14.6, completeness: 20.6, ari: 6.1 }
  - experiment: ../etype-plus.yaml
    set: { model.clusters: 10 }
    paper:
      test: { b3_f1: 41.9, b3_precision: 31.3, b3_recall: 63.7, v_measure: 40.6, homogeneity: 31.8, completeness: 56.2, ari: 30.7 }
      transfer: { b3_f1: 43.3, b3_precision: 28.0, b3_recall: 96.9, v_measure: 59.7, homogeneity: 43.4, completeness: 96.0, ari: 25.7 }
  - experiment: ../march-ls-ld.yaml
    set: { model.clusters: 16 }
    paper:
      test: { b3_f1: 36.9, b3_precision: 32.0, b3_recall: 43.7, v_measure: 37.4, homogeneity: 32.6, completeness: 43.9, ari: 28.1 }
      transfer: { b3_f1: 34.6, b3_precision: 24.3, b3_recall: 61.3, v_measure: 47.6, homogeneity: 38.9, completeness: 61.4, ari: 23.2 }
  # It has a cluster for each type pair: 16 on NYT-FB.
  - experiment: ../etype.yaml
    paper:
      test: { b3_f1: 41.7, b3_precision: 32.5, b3_recall: 58.0, v_measure: 42.1, homogeneity: 34.7, completeness: 53.6, ari: 30.7 }
      transfer: { b3_f1: 48.3, b3_precision: 32.3, b3_recall: 96.3, v_measure: 64.4, homogeneity: 48.6, completeness: 95.6, ari: 29.1 }
  - experiment: ../etype-plus.yaml
    set: { model.clusters: 16 }
    paper:
      test: { b3_f1: 41.5, b3_precision: 32.0, b3_recall: 59.0, v_measure: 41.3, homogeneity: 33.6, completeness: 53.9, ari: 30.5 }
      transfer: { b3_f1: 46.1, b3_precision: 30.3, b3_recall: 96.9, v_measure: 62.0, homogeneity: 45.8, completeness: 96.1, ari: 27.4 }
  - experiment: ../rel-lda1.yaml
    set: { model.clusters: 100 }
    paper:
      test: { b3_f1: 29.6 }
  - experiment: ../march.yaml
    set: { model.clusters: 100 }
    paper:
      test: { b3_f1: 35.8 }
      transfer: { b3_f1: 33.13, b3_precision: 21.83, b3_recall: 69.20, v_measure: 43.63, homogeneity: 32.96, completeness: 64.66, ari: 20.21 }
