# RelLDA1 (Yao et al. 2011): a topic model whose topics are relations, by collapsed Gibbs sampling.
# [ours] marks a value that the paper does not settle.
name: RelLDA1
corpus: corpora/sample.yaml

model:
  kind: rel_lda
  clusters: 10
  features: [path, head, tail, trigger, word_pattern, pos_pattern, type_pair, path_ends] # the last five are [ours]
  if_missing: leave_out # [ours]; a corpus without types or POS tags still trains, with a note
  document: sentence # as the paper says; or article
  alpha: 1.0 # [ours]
  beta: 0.1 # [ours]
  tempered_sweeps: 20 # [ours]

training:
  epochs: 40 # sweeps [ours]
