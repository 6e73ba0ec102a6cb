# RelLDA (Yao et al. 2011): a topic model whose topics are relations, by collapsed Gibbs sampling.
# [ours] marks a value that the paper does not settle.
name: RelLDA
corpus: corpora/sample.yaml

model:
  kind: rel_lda
  clusters: 10
  features: [path, head, tail]
  document: sentence # as the paper says; or article
  alpha: 1.0 # [ours]
  beta: 0.1 # [ours]
  tempered_sweeps: 20 # [ours]

training:
  epochs: 40 # sweeps [ours]
