# In the paper, the top 15 relations hold 82.97% of NYT-FB and 74.94% of TACRED.
title: "Figure 2: each relation's share"
shows: shares

slurm:
  time: "0:30:00"
  memory: 8G
