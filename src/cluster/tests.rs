use rand::RngExt;
use rand_distr::StandardNormal;

use super::*;
use crate::nn::threads::single_threaded;

pub fn noise(shape: &[i64], seed: u64) -> Tensor {
    let mut rng = random::stream(seed, Purpose::Sampling, [0, 0]);
    let values: Vec<f32> = (0..shape.iter().product()).map(|_| rng.sample(StandardNormal)).collect();
    Tensor::from_slice(&values).view(shape)
}

/// Rows scattered around one centre for each planted group.
struct Planted {
    groups: Vec<usize>,
    items: Vec<Item>,
    states: Shared<Tensor>,
}

impl Planted {
    fn new(sizes: &[usize], spread: f64) -> Self {
        single_threaded();
        let groups: Vec<_> = sizes.iter().enumerate().flat_map(|(group, &size)| vec![group; size]).collect();
        let centres = noise(&[sizes.len() as i64, 2, 24], 1).index_select(0, &indices(groups.clone()));
        let states = Shared(&centres + noise(&centres.size(), 2) * spread);
        Self { items: (0..groups.len() as u64).map(Item::numbered).collect(), groups, states }
    }

    fn read(&self) -> impl States {
        |rows: &[usize]| Ok(self.states.index_select(0, &indices(rows.to_vec())))
    }

    fn fit(&self, recipe: &Recipe, clusters: Option<usize>, seed: u64) -> (Grouping, Vec<Placement>) {
        Grouping::fit(&self.items, &self.read(), recipe, clusters, seed).unwrap()
    }

    /// Clusters are numbered from the largest, so planted groups of falling size should keep their numbers.
    fn clusters(&self, recipe: &Recipe, clusters: Option<usize>) -> Vec<usize> {
        let (grouping, placements) = self.fit(recipe, clusters, 1);
        let cut = grouping.tree().cut(clusters.unwrap_or(grouping.tree().natural_clusters())).unwrap();
        placements.iter().map(|placement| cut.assign(placement).0 as usize).collect()
    }
}

#[test]
fn finds_groups_of_unequal_size_and_their_number() {
    let planted = Planted::new(&[300, 90, 60, 40, 25], 0.6);
    assert_eq!(planted.clusters(&Recipe::default(), Some(5)), planted.groups);
    assert_eq!(planted.clusters(&Recipe::default(), None), planted.groups);
}

#[test]
fn rows_outside_the_sample_join_their_groups() {
    let planted = Planted::new(&[900, 600, 400], 0.6);
    assert_eq!(planted.clusters(&Recipe { sample: 150, ..Recipe::default() }, None), planted.groups);
}

#[test]
fn types_that_neighbours_share_settle_doubtful_rows() {
    let mut planted = Planted::new(&[160, 140, 120], 2.2);
    assert_ne!(planted.clusters(&Recipe::default(), Some(3)), planted.groups);
    planted.items.iter_mut().zip(&planted.groups).for_each(|(item, group)| item.types = group + 1);
    assert_eq!(planted.clusters(&Recipe::default(), Some(3)), planted.groups);
}

#[test]
fn types_that_are_noise_are_ignored() {
    let mut planted = Planted::new(&[160, 140, 120], 0.6);
    planted.items.iter_mut().enumerate().for_each(|(row, item)| item.types = row % 3 + 1);
    assert_eq!(planted.clusters(&Recipe::default(), Some(3)), planted.groups);
}

#[test]
fn many_small_groups_are_counted_in_a_small_corpus() {
    let planted = Planted::new(&Vec::from_iter((8..24).rev()), 0.6);
    assert_eq!(planted.clusters(&Recipe::default(), None), planted.groups);
}

#[test]
fn a_relation_is_kept_from_its_inverse() {
    // The first two groups are each other's mirror images, and share a type pair.
    let mut planted = Planted::new(&[60, 60, 40], 0.6);
    planted.items.iter_mut().enumerate().for_each(|(row, item)| item.types = 1 + row / 120);
    for (row, item) in planted.items.iter_mut().enumerate().take(120) {
        let (sentence, other) = (row as u64 % 60, 1000 + row as u64 % 60);
        (item.sentence, item.head, item.tail) =
            if row < 60 { (sentence, sentence, other) } else { (sentence, other, sentence) };
    }
    let apart = |mirror_penalty| {
        let clusters = planted.clusters(&Recipe { mirror_penalty, type_links: 100.0, ..Recipe::default() }, Some(2));
        (0..60).filter(|&row| clusters[row] != clusters[row + 60]).count()
    };
    assert_eq!([apart(0.0), apart(Recipe::default().mirror_penalty)], [0, 60]);
}

#[test]
fn a_sample_keeps_mirror_images_together() {
    let both_ways = |number: u64| {
        let item = Item { key: 2 * number, sentence: number, head: 7 * number, tail: 1 << 40, types: Item::UNTYPED };
        [item, Item { key: item.key + 1, head: item.tail, tail: item.head, ..item }]
    };
    let items: Vec<_> = (0..500).flat_map(both_ways).collect();
    let sampled: Vec<_> = sample(&items, 100, 1).iter().map(|&row| items[row]).collect();
    assert_eq!(mirrors(&sampled).count(), 100);
}

#[test]
fn one_head_for_every_row_hides_nothing() {
    let mut planted = Planted::new(&[60, 50, 40], 0.6);
    planted.items.iter_mut().skip(10).for_each(|item| item.head = 0);
    assert_eq!(planted.clusters(&Recipe::default(), Some(3)), planted.groups);
}

#[test]
fn threads_and_row_order_change_nothing() {
    let planted = Planted::new(&[400, 300, 200], 2.5);
    let recipe = Recipe { sample: 600, ..Recipe::default() };
    let on = |threads, planted: &Planted, seed| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).start_handler(|_| single_threaded());
        let (grouping, placements) = pool.build().unwrap().install(|| planted.fit(&recipe, None, seed));
        (grouping.tree().clone(), placements)
    };
    let first = on(1, &planted, 1);
    assert_eq!(first, on(3, &planted, 1));
    assert_ne!(first.0, on(1, &planted, 2).0);

    let items = planted.items.iter().rev().copied().collect();
    assert_eq!(first.0, on(1, &Planted { items, states: Shared(planted.states.flip(0)), ..planted }, 1).0);
}

#[test]
fn every_cut_has_its_number_of_clusters_and_refines_the_one_before() {
    let (grouping, placements) = Planted::new(&[70, 30], 2.0).fit(&Recipe::default(), None, 1);
    let mut coarser = vec![0; 100];
    for clusters in 1..=grouping.tree().leaves() {
        let cut = grouping.tree().cut(clusters).unwrap();
        let (finer, confidences): (Vec<_>, Vec<_>) = placements.iter().map(|placement| cut.assign(placement)).unzip();
        let cells: std::collections::BTreeSet<_> = finer.iter().zip(&coarser).collect();
        assert_eq!((cells.len(), finer.iter().max()), (clusters, Some(&(clusters as u32 - 1))));
        assert!(confidences.iter().all(|confidence| (0.0..=1.0).contains(confidence)));
        coarser = finer;
    }
}

#[test]
fn a_handful_of_rows_can_each_have_a_cluster() {
    for rows in 1..=12 {
        let planted = Planted::new(&[rows], 1.0);
        let mut clusters = planted.clusters(&Recipe::default(), Some(rows));
        clusters.sort_unstable();
        assert_eq!(clusters, Vec::from_iter(0..rows));
        assert_eq!(planted.clusters(&Recipe::default(), None).len(), rows);
    }
}

#[test]
fn equal_vectors_are_one_cluster() {
    assert_eq!(Planted::new(&[40], 0.0).clusters(&Recipe::default(), None), [0; 40]);
}

#[test]
fn vectors_that_are_not_finite_are_refused() {
    let planted = Planted::new(&[20], f64::NAN);
    let error = Grouping::fit(&planted.items, &planted.read(), &Recipe::default(), None, 1).err().unwrap();
    assert!(error.to_string().contains("not finite"));
}
