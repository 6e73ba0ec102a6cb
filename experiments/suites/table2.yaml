# Each row adds one thing to EType+. The paper gives no number of clusters; EType+'s 10 is [ours].
title: "Table 2: EType+ with more features"
splits: [dev]
baselines: baselines.yaml

slurm:
  time: "4:00:00"
  memory: 8G

rows:
  - name: EType+
    experiment: ../etype-plus.yaml
    paper: { dev: { b3_f1: 42.5, v_measure: 40.1, ari: 29.2 } }
  - name: +Entity
    experiment: ../etype-plus.yaml
    set: { model.features: [type_pair, head, tail] }
    paper: { dev: { b3_f1: 40.5, v_measure: 39.9, ari: 28.6 } }
  - name: +BOW
    experiment: ../etype-plus.yaml
    set: { model.features: [type_pair, words_between] }
    paper: { dev: { b3_f1: 37.7, v_measure: 38.0, ari: 20.5 } }
  - name: +DepPath
    experiment: ../etype-plus.yaml
    set: { model.features: [type_pair, path_words] }
    paper: { dev: { b3_f1: 41.4, v_measure: 39.4, ari: 26.7 } }
  - name: +POS
    experiment: ../etype-plus.yaml
    set: { model.features: [type_pair, pos_pattern] }
    paper: { dev: { b3_f1: 41.6, v_measure: 40.4, ari: 27.8 } }
  - name: +Trigger
    experiment: ../etype-plus.yaml
    set: { model.features: [type_pair, trigger_words] }
    paper: { dev: { b3_f1: 41.7, v_measure: 41.3, ari: 29.0 } }
  - name: +PCNN
    experiment: ../etype-plus.yaml
    set:
      model.pcnn: { mask_entities: true, attention: { position_dimension: 30, units: 200 } }
      # Simon's steps and rate on a small corpus [ours]
      training.small_corpus: { min_steps: 2000, max_batch_divisor: 4, max_learning_rate_scale: 5 }
    paper: { dev: { b3_f1: 40.8, v_measure: 39.6, ari: 27.1 } }
