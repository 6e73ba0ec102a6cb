# March (Marcheggiani and Titov 2016): a linear layer over nine kinds of sparse feature.
# Values are those of the paper's Table 4. [code] marks one from the authors' programs, and [ours] one of our own.
name: March
corpus: corpora/sample.yaml

model:
  kind: autoencoder
  clusters: 100
  features: [trigger, type_pair, head_type, tail_type, head, tail, path_pattern, pos_pattern, content_words] # [code]
  if_missing: leave_out # [ours]; a corpus without types or POS tags still trains, with a note
  entity_dimension: 10 # printed as "feature dimension"
  negatives: 5 # [code]
  noise_power: 0.75 # [code]
  alpha: -0.1 # printed as 0.1; the sign is because this model maximises each sentence's entropy
  beta: 0

training:
  epochs: 10
  batch_size: 100
  optimiser: adagrad
  learning_rate: 0.1
  l2: 1e-7
  l2_mode: march # [code]; l2 times batch size over corpus size, and none on entities and biases
  updates: sparse # [ours]; dense moves every row at every step, as the authors do
  # [ours] For a corpus of at most half NYT-FB's size. An `epochs` that is overridden, or is not 10, turns this off.
  small_corpus:
    min_steps: 500 # each epoch makes as many passes over the corpus as this needs, up to 100
