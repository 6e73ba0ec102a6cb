# EType+ (Tran, Le and Ananiadou 2020): a linear layer over the type pair, trained through the link predictor.
# Values are those of the paper's Table 4. [code] marks one from the authors' programs, and [ours] one of our own.
name: EType+
corpus: corpora/sample.yaml

model:
  kind: autoencoder
  clusters: 10
  features: [type_pair] # the authors' program has [head_type, tail_type]
  entity_dimension: 10 # printed as "entity type dimension"
  negatives: 5 # [code]
  noise_power: 0.75 # [code]
  alpha: 0.01 # printed as 0.0001, and corrected in the authors' README
  beta: 0.02

training:
  epochs: 10 # [code]
  patience: 10
  batch_size: 100
  optimiser: adam
  learning_rate: 0.001
  anneal: 0.8408964152537145 # 0.5^0.25 [code]
  l2: 1e-5 # the authors' program uses 0 unless it is given as a flag
  updates: sparse # [ours]; dense moves every row at every step, as the authors do
  # [ours] For a corpus of at most half NYT-FB's size. An `epochs` that is overridden, or is not 10, turns this off.
  small_corpus:
    min_steps: 5000 # each epoch makes as many passes over the corpus as this needs, up to 100
    max_learning_rate_scale: 40 # multiplies `learning_rate`, unless that is overridden or edited
    scale_l2: true # divides `l2` by NYT-FB's size over the corpus's, unless `l2` is overridden
