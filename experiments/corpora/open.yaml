title: Re-DocRED and Wiki80
note: Re-DocRED is by Tan et al. 2022 and Yao et al. 2019. Wiki80 is by Han et al. 2018, with types by Peng et al. 2020.
how_to_get: Run `relmine data fetch`, or `relmine data fetch --from FOLDER` without a network.
train:
  title: Re-DocRED dev
  files: $RELMINE_DATA/re-docred/dev_revised.json
# As in the paper, the labels that choose the epoch are those of training rows.
dev:
  title: Re-DocRED dev
  files: $RELMINE_DATA/re-docred/dev_revised.json
test:
  title: Re-DocRED test
  files: $RELMINE_DATA/re-docred/test_revised.json
transfer:
  title: Wiki80
  files: $RELMINE_DATA/wiki80/dev.txt
  types: # [ours]
    PERSON: PER
    GPE: LOC
    LOC: LOC
    FAC: LOC
    DATE: TIME
    TIME: TIME
    CARDINAL: NUM
    ORDINAL: NUM
    QUANTITY: NUM
    MONEY: NUM
    ORG: ORG
  other_types: MISC
# The commonest of Re-DocRED's Wikidata properties.
label_names:
  P17: country
  P27: country of citizenship
  P131: located in
  P150: contains
  P175: performer
  P361: part of
  P463: member of
  P527: has part
  P569: date of birth
  P570: date of death
  P571: inception
  P577: publication date
  P710: participant
  P800: notable work
  P1344: participant of
  P3373: sibling
