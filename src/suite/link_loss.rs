//! The paper's Figure 1: how well the link predictor does when each pair's relation is fixed in advance.
//!
//! This is the one place where gold labels reach a model.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use hashbrown::HashMap;
use rand::RngExt;
use rayon::prelude::*;
use tch::Device;

use super::facts::Facts;
use super::file::{Subject, Suite};
use super::plan::Plan;
use super::{Section, grid_as_csv, notes};
use crate::corpus::{Builder, Dataset};
use crate::experiment::{Experiment, Split};
use crate::models::autoencoder::link_loss_by_epoch;
use crate::models::etype::{self, Etype};
use crate::models::{Model, Schedule, Settings};
use crate::progress::{self, count};
use crate::random::{self, Purpose};
use crate::report::plots::{self, Curve};
use crate::store;

const FEW: usize = 10;

/// Each way to fix the relations, with its name. EType is left out of a corpus without types.
fn fixed_relations(Dataset { corpus, labels, .. }: &Dataset, seed: u64) -> Vec<(String, Vec<u32>)> {
    let ranks: HashMap<u32, u32> = labels.by_frequency().into_iter().map(|(label, _)| label).zip(0..).collect();
    let all = Vec::from_iter(labels.ids.iter().map(|label| ranks[label]));
    let few = Vec::from_iter(all.iter().map(|&rank| rank.min(FEW as u32 - 1)));
    let mut rng = random::stream(seed, Purpose::FixedRelations, [0, 0]);
    let mut for_each_entity_pair = |choices: &[u32]| {
        let mut drawn = HashMap::new();
        let mut draw = |entities| *drawn.entry(entities).or_insert_with(|| choices[rng.random_range(0..choices.len())]);
        Vec::from_iter(corpus.pairs().iter().map(|pair| draw((pair.head.name, pair.tail.name))))
    };
    let mut ways = vec![
        (format!("{FEW} at random"), for_each_entity_pair(&Vec::from_iter(0..FEW as u32))),
        (format!("{FEW} at the labels' frequencies"), for_each_entity_pair(&few)),
        ("One relation".to_owned(), vec![0; all.len()]),
    ];
    if let Ok(types) = Etype::fit(&etype::Settings::default(), corpus).assign(corpus) {
        ways.push(("EType".to_owned(), types.iter().map(|assignment| assignment.cluster).collect()));
    }
    ways.extend([(format!("Top {} labels and the rest", FEW - 1), few), (format!("All {} labels", ranks.len()), all)]);
    ways
}

fn get_experiment(suite: &Suite) -> Result<&Experiment> {
    match &suite.rows[0].subject {
        Subject::Experiment(experiment) => Ok(experiment),
        Subject::Fixed(_) => bail!("the first row must name an experiment"),
    }
}

/// The file that holds all the curves, once they are trained.
pub(super) fn get_cache_path(suite: &Suite, plan: &Plan) -> Result<PathBuf> {
    let key = store::hash_bytes(format!("{} {:?}", get_experiment(suite)?.identity(&plan.inputs)?, suite.seeds));
    Ok(plan.out.join("cache").join(format!("link-loss-{}", &key[..16])))
}

/// For each way, each seed's loss by epoch. Each curve is saved as it ends, so an interrupted run resumes.
pub(super) fn losses(suite: &Suite, plan: &Plan, device: Device) -> Result<Vec<(String, Vec<Vec<f64>>)>> {
    let experiment = get_experiment(suite)?;
    let Settings::Autoencoder(settings) = &experiment.model else { bail!("the first row must be an autoencoder") };
    ensure!(experiment.training.epochs > 0, "a curve needs at least one epoch; raise `training.epochs`");
    let cache_path = get_cache_path(suite, plan)?;
    store::cached(&cache_path, || {
        let (data, mut builder) = (plan.data()?, Builder::default());
        builder.copy_labelled(&data.train, &data.train_labels)?;
        let labelled = builder.finish();
        ensure!(!labelled.labels.ids.is_empty(), "the figure needs labels, and the training corpus has none");
        let training = Schedule::new(&experiment.training, labelled.labels.ids.len()).apply_to(&experiment.training);
        let ways = Vec::from_iter(suite.seeds.iter().map(|&seed| fixed_relations(&labelled, seed)));
        let bar = progress::bar(&suite.title, (ways[0].len() * ways.len()) as u64);
        let curves = |way: usize| {
            let curve = |(&seed, ways): (&u64, &Vec<(String, Vec<u32>)>)| {
                let curve = store::cached(&cache_path.with_extension(format!("{way}-seed{seed}")), || {
                    link_loss_by_epoch(settings, &labelled.corpus, &ways[way].1, &training, seed, device)
                })?;
                ensure!(
                    curve.iter().all(|loss| loss.is_finite()),
                    "the loss turned NaN; lower `training.learning_rate`"
                );
                bar.inc(1);
                Ok(curve)
            };
            Ok((ways[0][way].0.clone(), suite.seeds.par_iter().zip(&ways).map(curve).collect::<Result<_>>()?))
        };
        let all_curves = (0..ways[0].len()).into_par_iter().map(curves).collect::<Result<_>>()?;
        progress::note(format!("Trained {} curves", ways[0].len() * ways.len()));
        Ok(all_curves)
    })
}

pub(super) fn section(suite: &Suite, plan: &Plan, facts: &Facts, device: Device) -> Result<Section> {
    let curve = |(name, by_seed): (String, Vec<Vec<f64>>)| Curve::over_seeds(name, &by_seed);
    let curves =
        Vec::from_iter(losses(suite, plan, device).with_context(|| suite.title.clone())?.into_iter().map(curve));
    let rows = curves.iter().flat_map(|curve| {
        (1..).zip(&curve.points).map(|(epoch, (mean, deviation)): (usize, _)| {
            vec![curve.name.clone(), epoch.to_string(), format!("{mean:.6}"), format!("{deviation:.6}")]
        })
    });
    let csv = grid_as_csv(["relations", "epoch", "loss", "loss_sd"].map(String::from), rows)?;
    let title = notes::title(plan, Split::Train);
    let mut captions = vec![format!(
        "The link predictor alone, on the {} labelled pairs of {title}: the negative log likelihood of the true \
         entities, as mean ± standard deviation over {} seeds. It rises at first, while the predictor learns that \
         most candidates are noise.",
        count(facts[&Split::Train].stats.labelled),
        suite.seeds.len()
    )];
    captions.extend(notes::of_the_data(suite, plan, facts));
    let figure = plots::curves(&title, "Negative log likelihood", &curves, plots::FIGURE)?;
    Ok(Section { figure: Some(figure), captions, ..Section::new(suite, csv) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::corpus::read::read_str;

    #[test]
    fn the_six_ways_are_as_the_paper_describes() {
        // Label n has 12 - n entity pairs, each in two sentences.
        let row = |label: usize, pair: usize, copy| {
            format!("\th{label}x{pair}\tt\tT{}-T\t\t\th{label}x{pair} t {copy}\t\tr{label}\n", label % 3)
        };
        let rows: String = (0..12)
            .flat_map(|label| (label..12).flat_map(move |pair| [0, 1].map(|copy| row(label, pair, copy))))
            .collect();
        let ways = fixed_relations(&read_str(&rows, None).unwrap(), 1);
        let distinct = Vec::from_iter(
            ways.iter().map(|(_, relations)| hashbrown::HashSet::<u32>::from_iter(relations.clone()).len()),
        );
        assert_eq!((distinct[0], &distinct[2..]), (10, &[1, 3, 10, 12][..]));
        assert!(ways[..2].iter().all(|(_, relations)| relations.chunks(2).all(|copies| copies[0] == copies[1])));
        assert_eq!(ways[4].1.iter().filter(|&&relation| relation == 9).count(), 2 * (3 + 2 + 1));
    }
}
