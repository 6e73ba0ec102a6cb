//! Facts to findings: one triple for each claim, however often it is made.

use std::cmp::Reverse;

use hashbrown::HashMap;

use super::groups::{Membership, commonest, groups, members};
use super::{Evidence, Fact, Findings, Pairs, Relation, Review, Triple};

/// A cluster takes the name of its commonest relation if that is verified for one of its pairs in this many.
const NAMING_SHARE: usize = 5;

/// `facts` come from verifying `review.rules`.
pub fn gather(pairs: &Pairs, clusters: &[Membership], review: &Review, facts: &[Fact]) -> Findings {
    let mut claims: HashMap<(usize, [&str; 2]), usize> = HashMap::new();
    let mut triples: Vec<(usize, Triple)> = Vec::new();
    let mut kinds: HashMap<&str, Vec<&str>> = HashMap::new();
    let mut relation_of_pair = vec![None; pairs.count()];
    for fact in facts {
        let Some((number, head_first)) = review.reading(fact) else { continue };
        let relation = &review.relations[number];
        let mut head_first = head_first;
        let mut names = pairs.ends(fact.pair, head_first).map(|mention| review.entity(&mention.name));
        if names[0] == names[1] {
            continue;
        }
        if relation.symmetric && claims.contains_key(&(number, [names[1], names[0]])) {
            names.reverse();
            head_first = !head_first;
        }
        relation_of_pair[fact.pair].get_or_insert(number);
        for (name, kind) in names.into_iter().zip(pairs.kinds(fact.pair, head_first)) {
            kinds.entry(name).or_default().push(if kind == "NATIONALITY" { "LOC" } else { kind });
        }
        let triple = *claims.entry((number, names)).or_insert_with(|| {
            let ([head, tail], [head_type, tail_type]) = (names.map(str::to_owned), Default::default());
            let (relation, evidence) = (relation.name.clone(), Vec::new());
            triples.push((number, Triple { head, relation, tail, confidence: 0.0, head_type, tail_type, evidence }));
            triples.len() - 1
        });
        let claim = pairs.claim(fact.pair, &review.rules[fact.rule].statement, fact.head_first);
        let evidence = Evidence { quote: pairs.quote(fact.pair, head_first), claim, confidence: fact.confidence };
        // Merged statements may both verify one pair, and a pair's facts are adjacent.
        if triples[triple].1.evidence.last().is_none_or(|last| last.quote != evidence.quote) {
            triples[triple].1.evidence.push(evidence);
        }
    }

    // The entity model wavers, so an entity has the type that most of its mentions have.
    let kinds: HashMap<&str, &str> = kinds.into_iter().map(|(name, seen)| (name, commonest(seen)[0])).collect();
    let mut by_relation: Vec<Vec<Triple>> = vec![Vec::new(); review.relations.len()];
    for (number, mut triple) in triples {
        triple.evidence.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
        triple.confidence = triple.evidence[0].confidence;
        triple.head_type = kinds[triple.head.as_str()].to_owned();
        triple.tail_type = kinds[triple.tail.as_str()].to_owned();
        by_relation[number].push(triple);
    }

    let members = members(clusters, 0..pairs.count());
    let name_of = |own: &[usize]| {
        let verified = || own.iter().filter_map(|&pair| relation_of_pair[pair]);
        let leading = *commonest(verified()).first()?;
        (verified().filter(|&number| number == leading).count() * NAMING_SHARE >= own.len()).then_some(leading)
    };
    let names: Vec<(usize, usize)> =
        members.iter().filter_map(|(&cluster, own)| Some((cluster, name_of(own)?))).collect();
    let is_named = |pair: usize| names.binary_search_by_key(&clusters[pair].cluster, |&(cluster, _)| cluster).is_ok();
    let unnamed =
        groups(pairs, clusters, (0..pairs.count()).filter(|&p| relation_of_pair[p].is_none() && !is_named(p)));

    let mut findings = Findings {
        documents: pairs.documents().len(),
        pairs: pairs.count(),
        clusters: members.len(),
        unnamed,
        ..Findings::default()
    };
    let mut by_relation: Vec<_> = by_relation.into_iter().enumerate().filter(|(_, own)| !own.is_empty()).collect();
    by_relation.sort_by_key(|(_, own)| Reverse(own.len()));
    for (number, mut own) in by_relation {
        own.sort_by(|a, b| b.evidence.len().cmp(&a.evidence.len()).then(b.confidence.total_cmp(&a.confidence)));
        let types = |end: fn(&Triple) -> &String| commonest(own.iter().map(end)).into_iter().cloned().collect();
        let reviewed = &review.relations[number];
        findings.relations.push(Relation {
            name: reviewed.name.clone(),
            statement: reviewed.statement.clone(),
            aliases: reviewed.aliases.clone(),
            head_types: types(|triple| &triple.head_type),
            tail_types: types(|triple| &triple.tail_type),
            origin: reviewed.origin,
            clusters: names.iter().filter(|&&(_, name)| name == number).map(|&(cluster, _)| cluster).collect(),
            size: own.len(),
        });
        findings.triples.append(&mut own);
    }
    findings.store_columns(pairs.documents());
    findings
}
