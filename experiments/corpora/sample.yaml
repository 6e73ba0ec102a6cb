# Laid out like the paper's data: dev and test are parts of the training corpus, and a second corpus has finer types.
title: the sample corpus
note: >-
  The sample is small, invented and model-labelled. It shows the workings, not the paper's results. For real text, run
  `make reproduce-table1 DATA=open`, which fetches Re-DocRED and Wiki80. For the paper's own, put your licensed NYT-FB in
  data/nyt-fb (train.txt, dev.txt, test.txt) and TACRED in data/tacred (test.json), and use DATA=paper.
train:
  title: Sample news
  files: [../sample/news-dev.json, ../sample/news-test.json, ../sample/news-unlabelled.json]
dev:
  title: Sample news dev
  files: ../sample/news-dev.json
test:
  title: Sample news test
  files: ../sample/news-test.json
transfer:
  title: Sample reference
  files: ../sample/reference.json
  types: { PERSON: PERSON, ORGANIZATION: ORGANIZATION, LOCATION: LOCATION, CITY: LOCATION, COUNTRY: LOCATION }
  other_types: MISC
