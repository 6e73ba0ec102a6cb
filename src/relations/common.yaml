# Relations that many kinds of text state. One is offered to the user only if the corpus verifies it.
# A pair is tried against a statement when its types fit and a cue matches (see cue.rs), from the top down.
# `general` ones are tried after the statements that a pair's own words suggest; `current` ones not after "former".
# A statement says "on {tail}" for any date.

# People
- name: born in
  statement: "{head} was born in {tail}"
  head: PER
  tail: LOC
  cues: ["H > ~ born ... in|at ~ T$", "H > ~ born ... in|at LOC , T$", "H > a? native of ~ T$", "T - born ~ H", "born ... in T , H"]
- name: date of birth
  statement: "{head} was born on {tail}"
  head: PER
  tail: DATE
  cues: ["H > ~ born ... T", "born ... T ... , H", "H ( T —|-"]
- name: died in
  statement: "{head} died in {tail}"
  head: PER
  tail: LOC
  cues: ["H > died|dies|killed|murdered|assassinated ... in|at ~ T$", "H > died|dies ... in LOC , T$"]
- name: date of death
  statement: "{head} died on {tail}"
  head: PER
  tail: DATE
  cues: ["H > died|dies|killed|murdered|assassinated ... T", "H 's death in|on T", "H ( ... DATE —|- T )"]
- name: lives in
  statement: "{head} lives in {tail}"
  head: PER
  tail: LOC
  cues: ["H > live*|living|resid*|settled in|at ~ T$", "H > a? resident of ~ T$", "T resident H", "H ... home in ~ T$"]
- name: grew up in
  statement: "{head} grew up in {tail}"
  head: PER
  tail: LOC
  cues: ["H > grew up in LOC? ,? T$", "H > raised in LOC? ,? T$", "H ,? who? was born ... and grew up in T$"]
- name: moved to
  statement: "{head} moved to {tail}"
  head: [PER, ORG]
  tail: LOC
  cues: ["H > moved|relocated|emigrated|immigrated|fled ... to ~ T$"]
- name: citizen of
  statement: "{head} is a citizen of {tail}"
  head: PER
  tail: LOC
  current: true
  cues: ["H > ~ citizen|national of ~ T$", "H > a|an T citizen|national", "T citizen|national H"]
- name: married to
  statement: "{head} is married to {tail}"
  head: PER
  tail: PER
  symmetric: true
  cues: ["H > married|marries|wed to? ~ T$", "H ... his|her|'s NOUN? wife|husband|spouse ,? ~ T$", "H > the? wife|husband of ~ T$", "H and T > married"]
- name: child of
  statement: "{head} is a child of {tail}"
  head: PER
  tail: PER
  cues:
    - H > ~ son|daughter|child of ~ T$
    - H > ~ son|daughter|child of ... and ~ T$
    - T ... his|her|their|'s NOUN? son|daughter ,? H$
    - H ... his|her|'s NOUN? father|mother ,? ~ T$
    - T > the? father|mother of ~ H$
    - H > born to ~ T$
- name: sibling of
  statement: "{head} is a sibling of {tail}"
  head: PER
  tail: PER
  symmetric: true
  cues: ["H > ~ brother|sister of ~ T$", "H ... his|her|'s NOUN? brother|sister ,? ~ T$"]
- name: studied at
  statement: "{head} studied at {tail}"
  head: PER
  tail: [ORG, LOC]
  cues: ["H > studied|studies|graduated|educated|enrolled ... at|from ~ T$", "H ... degree|doctorate|phd|student|graduate|alumnus|alumna ... at|from|of ~ T$", "T NOUN? student|graduate|alumnus|alumna H"]
- name: succeeded
  statement: "{head} succeeded {tail}"
  head: PER
  tail: PER
  cues: ["H > succeed*|replac* ~ T$", "T > succeeded|replaced ... by ~ H$", "H ... his|her|'s predecessor ,? ~ T$", "T ... his|her|'s successor ,? ~ H$", "H > took over from ~ T$"]
- name: works for
  statement: "{head} works for {tail}"
  head: PER
  tail: ORG
  current: true
  cues: ["H > works|working|teaches|employed ... at|for|by ~ T$", "H > ~ employee of|at ~ T$", "T employee H", "T > employs ~ H$"]
- name: plays for
  statement: "{head} played for {tail}"
  head: PER
  tail: [ORG, LOC]
  cues: ["H > play* ... for ~ T$", "T 's? NOUN? striker|midfielder|defender|goalkeeper|forward|winger|quarterback|pitcher|batsman|bowler|player H"]
- name: founded
  statement: "{head} founded {tail}"
  head: [PER, ORG]
  tail: [ORG, MISC, LOC]
  cues:
    - H > founded|co-founded|cofounded|established|started ~ T.
    - T > ~ founded|co-founded|established|formed ... by ~ H$
    - T > ~ founded|co-founded|established ... by PER and H$
    - T 's? founder|co-founder|cofounder NOUN|and? NOUN? ,? H$
    - H > ~ founder|co-founder|cofounder and? NOUN? of ~ T$
    - founder|co-founder of the? T , H$
- name: leads
  statement: "{head} leads {tail}"
  head: PER
  tail: [ORG, LOC, MISC]
  current: true
  cues: ["H > leads|heads|runs|chairs ~ T$", "T > led|headed|chaired|run by ~ H$", "T 's? leader|head|chief|boss ,? H", "H > the? leader|head|chief|boss of the? T$", "leader|head|chief of the? T ,? H"]
- name: won
  statement: "{head} won {tail}"
  head: [PER, ORG, MISC, LOC]
  tail: [MISC, ORG]
  cues: ["H > won|wins|awarded ~ T.", "H > ~ winner|recipient of ~ T$", "T winner|laureate|champion H", "T > awarded to ~ H$", "T > won by ~ H$"]
- name: wrote
  statement: "{head} wrote {tail}"
  head: PER
  tail: [MISC, ORG]
  cues: ["H > wrote|authored|composed|penned ~ T.", "T > ~ written|authored|composed ... by ~ H$", "T ... novel|book|play|poem|story|essay|opera by ~ H$", "H > the? author|writer|composer of ~ T$", "H 's ~ novel|book|play|poem|memoir|opera ,? T$"]
- name: directed
  statement: "{head} directed {tail}"
  head: PER
  tail: [MISC, ORG]
  cues: ["H > directed ~ T.", "T > ~ directed ... by ~ H$"]
- name: acted in
  statement: "{head} acted in {tail}"
  head: PER
  tail: [MISC, ORG]
  cues: ["H > starred|stars|acted|appeared|appears ... in ~ T$", "T ... starring|stars|starred ... H$", "H ... role|roles ... in ~ T$", "T star|actor|actress H"]
- name: recorded
  statement: "{head} recorded {tail}"
  head: [PER, ORG]
  tail: MISC
  cues: ["H > recorded|sang ~ T.", "T ... song|album|single|recorded|performed by ~ H$", "H 's ~ song|album|single ,? T$"]

# Organisations and works
- name: acquired
  statement: "{head} acquired {tail}"
  head: [ORG, PER]
  tail: [ORG, MISC]
  cues: ["H > acquire*|bought|buys|purchased ~ T.", "H > took over ~ T.", "T > acquired|bought|purchased ... by ~ H$", "H 's ~ acquisition|purchase|takeover of ~ T$", "T > sold to ~ H$"]
- name: merged with
  statement: "{head} merged with {tail}"
  head: ORG
  tail: ORG
  symmetric: true
  cues: ["H > merged|merges with ~ T$"]
- name: owns
  statement: "{head} owns {tail}"
  head: [ORG, PER, LOC]
  tail: [ORG, MISC, LOC]
  cues:
    - H > owns ~ T$
    - T > ~ owned ... by ~ H$
    - T > belongs|belonging to ~ H$
    - H - owned ~ T$
    - T > ~ NOUN? subsidiary of ~ H$
    - H 's? subsidiary ,? T$
    - T 's? owner|parent company? ,? H$
    - H > the? owner|parent company? of ~ T$
- name: operates
  statement: "{head} operates {tail}"
  head: [ORG, PER]
  tail: [ORG, MISC, LOC]
  cues: ["H > operates|manages|runs ~ T$", "T > ~ operated|managed|run|administered by ~ H$"]
- name: made
  statement: "{head} made {tail}"
  head: [ORG, PER]
  tail: [MISC, ORG, LOC]
  cues:
    - H > develop*|built|builds|manufactur*|produce*|created|designed|invented|makes ~ T.
    - T > ~ developed|built|manufactured|produced|created|designed|invented|made ... by ~ H$
    - H > the? maker|creator|developer|manufacturer|inventor|designer of ~ T$
    - T maker|creator|developer|manufacturer|inventor|designer H$
- name: based in
  statement: "{head} is based in {tail}"
  head: ORG
  tail: LOC
  cues:
    - H > ~ based|headquartered|headquarters in|at ~ T$
    - H > ~ based|headquartered|headquarters in LOC , T$
    - H > has|have its|their NOUN? headquarters in LOC? ,? T$
    - T - based ~ H$
    - H > a|an|the T - based
    - T 's? NOUN? NOUN? NOUN? H$
    - H > a|an|the T NOUN
    - H$ > a|an|the? ~ NOUN in the? T$
    - at|from|PER of? the? H in the? T$
    - at|from|PER of? the? H in LOC , T$
    - TITLE of the? H in LOC? ,? T$
    - H of T$ ,|.
- name: founded on
  statement: "{head} was founded on {tail}"
  head: [ORG, LOC, MISC]
  tail: DATE
  cues: ["H > ~ founded|established|formed|created|incorporated ... T", "founded|established|formed in|on T ... , ~ H$"]
- name: founded in
  statement: "{head} was founded in {tail}"
  head: ORG
  tail: LOC
  cues: ["H > ~ founded|established|formed in DATE? in? LOC? ,? T$"]
- name: released on
  statement: "{head} was released on {tail}"
  head: [MISC, ORG]
  tail: DATE
  cues: ["H > ~ released|published|premiered ... T", "H is|was a|an T ~ film|novel|album|song|game|book"]
- name: works with
  statement: "{head} worked with {tail}"
  head: [PER, ORG]
  tail: [PER, ORG]
  symmetric: true
  cues: ["H > partner*|collaborat*|work*|cooperat*|teamed up? with ~ T$", "H ... partnership|collaboration with ~ T$"]

# Places and events
- name: capital of
  statement: "{head} is the capital of {tail}"
  head: LOC
  tail: LOC
  cues: ["H > the? NOUN? capital city? of ~ T$", "T 's? NOUN? capital city? ,|of|is? H$", "H > the? T 's? capital", "capital city? of the? T ,|is H$"]
- name: borders
  statement: "{head} borders {tail}"
  head: LOC
  tail: LOC
  symmetric: true
  cues: ["H > border* by|on? ... T$", "H ... border|borders with ~ T$", "border between H and T$"]
- name: near
  statement: "{head} is near {tail}"
  head: [LOC, ORG]
  tail: LOC
  symmetric: true
  cues: ["H > ~ located|situated? near|outside|off ~ of? T$", "H > ~ close|next|adjacent to ~ T$", "H near the? T$"]
- name: located in
  statement: "{head} is in {tail}"
  head: LOC
  tail: LOC
  cues:
    - H , the? NOUN? T$
    - H cathedral|church|mosque|temple|diocese|district|province|state|county|city|town|village|region|area|neighbo*|airport|station|stadium|prison|river|valley|island? in ~ T$
    - H$ > ~ located|situated|lies? in|within ~ T$
    - H > ~ located|situated|lies on ~ T$
    - H$ > ~ located|situated|lies? in|within ~ of|, ~ T$
    - H > ~ city|town|village|suburb|district|county|province|region|state|island|part|area|municipality|territory of ~ T$
    - H city|town|district|neighbo*|county|province|region|state|area|section|suburb of ~ T$
    - T 's ~ H
    - T NOUN? city|town|village|suburb|district|county|province|region|state|island|port|territory|resort of the? H$
    - H > a|an|the T NOUN? city|town|village|suburb|district|county|province|region|state|island|port|territory
- name: held in
  statement: "{head} took place in {tail}"
  head: MISC
  tail: LOC
  cues: ["H > ~ held|staged ... in|at ~ T$", "H > took|takes place ... in|at ~ T$", "attend*|at|during ~ H NOUN? in|at LOC? ,? T$", "T > hosted|hosts ~ H$"]
- name: took part in
  statement: "{head} took part in {tail}"
  head: [PER, ORG, LOC]
  tail: MISC
  cues: ["H > competed|participated|fought|served|part ... in|at ~ T$", "H > took part in ~ T$", "H > attended ~ T$"]

# What people and bodies do to each other
- name: spoke to
  statement: "{head} spoke to {tail}"
  head: [PER, ORG]
  tail: [PER, ORG, MISC]
  cues:
    - H > told|tells ~ T
    - H > spoke|speaks|speaking|talked|talks|said|explained|commented ... to|with ~ T$
    - H > caught up with ~ T$
    - T > interviewed|interviews ~ H$
    - H > interviewed by ~ T$
    - H ... interview with ~ T$
    - interview with T ... , ~ H said|stated|told
    - speaking to|with ~ T ... , ~ H said|stated|told
- name: met
  statement: "{head} met {tail}"
  head: [PER, ORG]
  tail: [PER, ORG]
  symmetric: true
  cues: ["H > met|meets with? ~ T$", "H ... meeting|talks with ~ T$", "H and ~ T > met"]
- name: visited
  statement: "{head} visited {tail}"
  head: PER
  tail: LOC
  cues: ["H > visited|visits|toured ~ T.", "H > travel*|flew ... to ~ T$", "H 's ~ visit|trip to ~ T$"]
- name: defeated
  statement: "{head} defeated {tail}"
  head: [PER, ORG, LOC]
  tail: [PER, ORG, LOC]
  cues: ["H > defeat*|beat|beats ~ T$", "T > lost ... to ~ H.", "T > defeated|beaten by ~ H$", "H ... victory|win|won ... over|against ~ T$"]
- name: criticised
  statement: "{head} criticised {tail}"
  head: [PER, ORG, LOC]
  tail: [PER, ORG, LOC]
  cues: ["H > criticis*|criticiz*|condemn*|denounc*|blame*|slammed ~ T$", "T > criticised|criticized|condemned|denounced by ~ H$"]
- name: supported
  statement: "{head} supported {tail}"
  head: [PER, ORG, LOC]
  tail: [PER, ORG, LOC, MISC]
  cues: ["H > support*|endorse*|backed|backs ~ T.", "T > supported|endorsed|backed by ~ H$", "H - backed ~ T$"]
- name: appointed
  statement: "{head} appointed {tail}"
  head: [PER, ORG]
  tail: PER
  cues: ["H > appointed|appoints|named ~ T", "T > appointed ... by ~ H$"]
- name: sued
  statement: "{head} sued {tail}"
  head: [PER, ORG, LOC]
  tail: [PER, ORG, LOC]
  cues: ["H > sued|sues|suing ~ T$", "T > sued by ~ H$", "H > filed ~ against ~ T$"]

# Any kind of thing
- name: also known as
  statement: "{head} is also known as {tail}"
  head: NAME
  tail: NAME
  symmetric: true
  cues: ["H > better|best? known|nicknamed|renamed|abbreviated as? the? T$", "H ,|( also? called the? T$", "H ,|( aka|alias T$", "H > referred to as the? T$"]
- name: named after
  statement: "{head} is named after {tail}"
  head: NAME
  tail: NAME
  cues: ["H ... named after|for ~ T$", "H ... named in honor|honour of ~ T$"]
- name: causes
  statement: "{head} causes {tail}"
  head: NAME
  tail: NAME
  cues: ["H > cause|causes|caused|triggers|triggered|induces ~ T.", "T > ~ caused|triggered|induced by ~ H$", "H > leads|led to ~ T.", "H > ~ cause of ~ T$", "T > results|resulted|resulting from ~ H$"]
- name: part of
  statement: "{head} is part of {tail}"
  head: NAME
  tail: NAME
  cues: ["H > ~ part|division|branch|unit|arm|wing|component|agency of ~ T$", "T > contains|comprises ~ H$", "T > consists|composed of ~ H$"]

# With no cue, these are tried only where a pair's own words give them, or on a cluster of marked pairs.
- { name: is a, statement: "{head} is a {tail}", head: NAME, tail: [THING] }
- { name: plays, statement: "{head} plays {tail}", head: PER, tail: [THING] }
- { name: field, statement: "{head} works in the field of {tail}", head: [PER, ORG], tail: [THING] }
- { name: character in, statement: "{head} is a character in {tail}", head: PER, tail: [MISC, ORG] }
- { name: adapted from, statement: "{head} is based on a work by {tail}", head: [MISC, ORG], tail: PER }
- { name: composed for, statement: "{head} composed the music of {tail}", head: PER, tail: [MISC, ORG] }
- { name: released, statement: "{head} released {tail}", head: ORG, tail: [MISC, ORG] }
- { name: signed to, statement: "{head} is signed to {tail}", head: [PER, ORG], tail: ORG }
- { name: broadcast, statement: "{head} broadcast {tail}", head: ORG, tail: [MISC, ORG] }
- { name: runs on, statement: "{head} runs on {tail}", head: [MISC, ORG], tail: [MISC, ORG] }
- { name: language, statement: "{head} is in the {tail} language", head: [MISC, ORG], tail: [MISC] }
- { name: came after, statement: "{head} came after {tail}", head: [MISC], tail: [MISC] }
- { name: about, statement: "{head} is about {tail}", head: [MISC, THING], tail: NAME }
- { name: flows into, statement: "{head} flows into {tail}", head: LOC, tail: LOC }
- { name: crosses, statement: "{head} crosses {tail}", head: LOC, tail: LOC }
- { name: uses, statement: "{head} uses {tail}", head: NAME, tail: [THING] }
- { name: made of, statement: "{head} is made of {tail}", head: [THING], tail: [THING] }
- { name: nominated for, statement: "{head} was nominated for {tail}", head: [PER, ORG, MISC], tail: [MISC, ORG] }
- { name: distributed, statement: "{head} distributed {tail}", head: ORG, tail: [MISC] }
- { name: published, statement: "{head} published {tail}", head: ORG, tail: [MISC, ORG] }
- { name: available on, statement: "{head} was released for {tail}", head: [MISC, ORG], tail: [MISC, ORG] }
- { name: genre, statement: "{head} belongs to the {tail} genre", head: [PER, ORG, MISC], tail: [THING] }
- { name: competes in, statement: "{head} competes in {tail}", head: [PER, ORG], tail: [MISC] }
- { name: title, statement: "{head} has the title of {tail}", head: PER, tail: [THING, TITLE] }
- { name: religion, statement: "{head} is of the {tail} faith", head: PER, tail: [MISC, RELIGION] }
- { name: on the water, statement: "{head} lies on the shore of {tail}", head: LOC, tail: LOC }
- { name: comes from, statement: "{head} comes from {tail}", head: [THING], tail: [THING] }
- { name: inside, statement: "{head} is inside {tail}", head: [THING], tail: [THING] }

# Looser ties
- name: member of
  statement: "{head} is a member of {tail}"
  head: [PER, ORG, LOC]
  tail: [ORG, MISC]
  current: true
  cues: ["H > ~ member|members of ~ T$", "H > elected|admitted to ~ T$", "T NOUN? member ,? H", "member of the? T ,? H$", "H > a|an NOUN? T member"]
- name: party
  statement: "{head} is a {tail} politician"
  head: PER
  tail: MISC
  current: true
  cues:
    - H , a|an|the? LOC? T$ of|from|,|who
    - T senator|representative|congress*|governor|mayor? H$
- name: worked for
  statement: "{head} used to work for {tail}"
  head: PER
  tail: ORG
  general: true
  cues:
    - former|retired|ex -? T ~ NOUN H
    - former|retired ~ T ~ NOUN H
    - H > a|an|the? former|retired ~ of|at|for|with ~ T$
    - H > a|an|the? former|retired T NOUN
    - H > worked|served ... at|for|in|with ~ T$
    - H > resigned|retired ... from ~ T$
- name: affiliated with
  statement: "{head} is affiliated with {tail}"
  head: PER
  tail: ORG
  general: true
  current: true
  cues:
    - T 's ~ ,? H$
    - T ~ NOUN H
    - T ~ NOUN , H ,
    - T NOUN? NOUN of|for NOUN NOUN? ,? H
    - H ,? of|at|with ~ T$
    - H ,? from the? T$ ,|.|said|and|told
    - H ,? of|from|at ~ at|of|in ~ T$
    - H ,|is ~ NOUN of|at|for|with|from|in ~ T$
    - H ,|is ~ NOUN of|in|for|and ~ at|of|with|for|from ~ T$
    - H , a|an|the? T 's? NOUN
    - H > work*|teaches|serves|employed ... at|for|by|with ~ T$
    - H > joined|joins ~ T.
    - T > hired|employs ~ H$
    - NOUN of|at|for|with the? T , H$ ,
- name: is from
  statement: "{head} is from {tail}"
  head: PER
  tail: LOC
  general: true
  cues:
    - T PLAIN? PLAIN? PLAIN? PLAIN? H
    - T PLAIN? PLAIN and PLAIN H
    - H > a|an PLAIN? T MISC? PLAIN
    - H > ~ from the? LOC? ,? T$
    - H ,? of the? LOC? ,? T$
    - H , NOUN , of|from the? LOC? ,? T$
    - H , a? MISC of|from T$
    - H > comes|hails from ~ T$
- name: belongs to
  statement: "{head} belongs to {tail}"
  head: ORG
  tail: ORG
  general: true
  cues: ["T 's NOUN? NOUN? H$", "H at|of the? T$"]
