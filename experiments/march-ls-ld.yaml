# March with the skewness and dispersion losses of Simon et al. 2019.
# Values are those of the paper's Table 4. [code] marks one from the authors' programs, and [ours] one of our own.
name: March (Ls+Ld)
corpus: corpora/sample.yaml

model:
  kind: autoencoder
  clusters: 10
  features: [trigger, type_pair, head_type, tail_type, head, tail, path_pattern, pos_pattern, content_words] # [code]
  if_missing: leave_out # [ours]; a corpus without types or POS tags still trains, with a note
  entity_dimension: 10 # printed as "feature dimension"
  negatives: 5 # [code]
  noise_power: 0.75 # [code]
  alpha: 0.01
  beta: 0.02

training:
  epochs: 10
  batch_size: 100
  optimiser: adagrad
  learning_rate: 0.005
  l2: 1e-7
  l2_mode: march # [code]; l2 times batch size over corpus size, and none on entities and biases
  updates: sparse # [ours]; dense moves every row at every step, as the authors do
  # [ours] For a corpus of at most half NYT-FB's size. An `epochs` that is overridden, or is not 10, turns this off.
  small_corpus:
    min_steps: 60000 # each epoch makes as many passes over the corpus as this needs, up to 100
    max_batch_divisor: 4 # divides `batch_size`, unless that is overridden or edited
