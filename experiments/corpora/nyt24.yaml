# The nearest public relative of NYT-FB, used as the paper uses that: dev and test are parts of the training corpus.
title: NYT24 and Wiki80
note: NYT24 is by Riedel et al. 2010 and Zeng et al. 2018. Wiki80 is by Han et al. 2018, with types by Peng et al. 2020.
how_to_get: >-
  NYT24 has no official download. Put valid.json and test.json, in CoType's layout, in data/nyt24-typed, and run
  `relmine data fetch wiki80`.
train:
  title: NYT24 valid and test
  files: [$RELMINE_DATA/nyt24-typed/valid.json, $RELMINE_DATA/nyt24-typed/test.json]
dev:
  title: NYT24 valid
  files: $RELMINE_DATA/nyt24-typed/valid.json
test:
  title: NYT24 test
  files: $RELMINE_DATA/nyt24-typed/test.json
transfer:
  title: Wiki80
  files: $RELMINE_DATA/wiki80/dev.txt
  types: { PERSON: PERSON, ORG: ORGANIZATION, GPE: LOCATION, LOC: LOCATION, FAC: LOCATION } # [ours]
  other_types: MISC
