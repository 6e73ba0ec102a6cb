# Simon (Simon et al. 2019): a piecewise convolution over the words around the mentions, which are cut out.
# Values are those of the paper's Table 4. [code] marks one from the authors' programs, and [ours] one of our own.
name: Simon
corpus: corpora/sample.yaml

model:
  kind: autoencoder
  clusters: 10
  pcnn:
    word_dimension: 50
    filters: 230 # [code]
    lowercase: true # [ours]
    word_vectors: null # random, as in the authors' program; or the path of a GloVe text file
  entity_dimension: 10 # printed as "entity type dimension"
  negatives: 5 # [code]
  noise_power: 0.75 # [code]
  alpha: 0.01
  beta: 0.02

training:
  epochs: 10 # [code]
  patience: 10
  batch_size: 100
  optimiser: adam
  learning_rate: 0.005
  anneal: 0.8408964152537145 # 0.5^0.25
  l2: 2e-11 # the authors' program uses 0 unless it is given as a flag
  updates: sparse # [ours]; dense moves every row at every step, as the authors do
  # [ours] For a corpus of at most half NYT-FB's size. An `epochs` that is overridden, or is not 10, turns this off.
  small_corpus:
    min_steps: 2000 # each epoch makes as many passes over the corpus as this needs, up to 100
    max_batch_divisor: 4 # divides `batch_size`, unless that is overridden or edited
