# EType has no parameters: a pair's cluster is its ordered pair of entity types.
name: EType
corpus: corpora/sample.yaml

model:
  kind: etype
