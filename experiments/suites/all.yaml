title: Revisiting Unsupervised Relation Extraction, reproduced
shows: page
parts: [table1.yaml, table2.yaml, table3.yaml, table5.yaml, figure1.yaml, figure2.yaml, claims.yaml]

slurm:
  time: "2:00:00"
  memory: 8G
