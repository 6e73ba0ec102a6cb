# The paper's licensed corpora. `paper` holds the counts of its Table 3.
title: NYT-FB and TACRED
how_to_get: >-
  NYT-FB comes from Diego Marcheggiani, and TACRED from the LDC. Put train.txt, dev.txt and test.txt in data/nyt-fb and
  test.json in data/tacred, or set RELMINE_DATA to the folder that holds those two.
train:
  title: NYT-FB
  files: $RELMINE_DATA/nyt-fb/train.txt
  encoding: utf-8 # replaces bytes that are not UTF-8, as the authors' program does
  paper: { pairs: 1950557, labelled: 41685, relations: 262 }
dev:
  title: NYT-FB dev
  files: $RELMINE_DATA/nyt-fb/dev.txt
  encoding: utf-8
  paper: { pairs: 389819, labelled: 7793 }
test:
  title: NYT-FB test
  files: $RELMINE_DATA/nyt-fb/test.txt
  encoding: utf-8
  paper: { pairs: 1560738, labelled: 33808 }
transfer:
  title: TACRED test
  files: $RELMINE_DATA/tacred/test.json
  # The authors do not say whether CITY, COUNTRY and STATE_OR_PROVINCE become LOCATION; here they do not [ours].
  types: { PERSON: PERSON, ORGANIZATION: ORGANIZATION, LOCATION: LOCATION }
  other_types: MISC
  paper: { pairs: 15509, labelled: 3325, relations: 41 }
also_counted:
  - title: TACRED train
    files: $RELMINE_DATA/tacred/train.json
    paper: { pairs: 68124, labelled: 13012 }
  - title: TACRED dev
    files: $RELMINE_DATA/tacred/dev.json
    paper: { pairs: 22631, labelled: 5436 }
