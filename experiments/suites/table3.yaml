title: "Table 3: the corpora"
shows: counts

slurm:
  time: "0:30:00"
  memory: 8G
