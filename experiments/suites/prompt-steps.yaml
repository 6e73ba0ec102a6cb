# For one corpus: relmine reproduce prompt-steps --data FILE --set model.clusters=K
title: What each step of the prompt model adds
note: Each row turns one step off. The seed matters only above 12,000 pairs.
seeds: [1]
splits: [test]

slurm:
  time: "4:00:00"
  memory: 8G

rows:
  - { name: The whole recipe, experiment: ../prompt.yaml }
  - { name: No overlap penalty, experiment: ../prompt.yaml, set: { model.clustering.overlap_penalty: 0 } }
  - { name: No whitening, experiment: ../prompt.yaml, set: { model.clustering.whiten: false } }
  - { name: No types in the vectors, experiment: ../prompt.yaml, set: { model.clustering.type_weight: 0 } }
  - { name: No links within a type pair, experiment: ../prompt.yaml, set: { model.clustering.type_links: 0 } }
  - { name: No mirror penalty, experiment: ../prompt.yaml, set: { model.clustering.mirror_penalty: 0 } }
  - { name: Links of equal weight, experiment: ../prompt.yaml, set: { model.clustering.shared_power: 0 } }
  - { name: Near groups not first, experiment: ../prompt.yaml, set: { model.clustering.distance_power: 0 } }
  - { name: Small groups not first, experiment: ../prompt.yaml, set: { model.clustering.size_power: 0 } }
