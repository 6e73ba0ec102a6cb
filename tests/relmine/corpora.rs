//! The public corpora, against an independent reading in Python and scikit-learn's scores. `make test-corpora` runs these.

use crate::common::Folder;

fn corpus(name: &str) -> String {
    format!("'{}/{name}'", std::env::var("RELMINE_CORPORA").expect("RELMINE_CORPORA names the corpora's folder"))
}

#[test]
#[ignore = "needs the public corpora"]
fn counts_and_etype_scores_match_an_independent_reading() {
    let folder = Folder::new();
    let expected = [
        ("nyt24-typed/test.json", 8572, Some([58.0, 51.5, 32.2])),
        ("wiki80/dev.txt", 5600, Some([20.0, 45.8, 11.5])),
        ("re-docred/dev_revised.json", 7982, Some([39.4, 61.1, 32.4])),
        ("conll04/train_triples.json", 1283, Some([100.0; 3])),
        ("fewrel/val_nyt.json", 2500, None),
    ];
    for (name, pairs, scores) in expected {
        assert_eq!(folder.json(&format!("data stats {} --json", corpus(name)))["labelled"], pairs, "{name}");
        let Some(scores) = scores else { continue };
        let found = folder.json(&format!("train etype --train {} --json", corpus(name)));
        for (metric, score) in ["b3_f1", "v_measure", "ari"].into_iter().zip(scores) {
            let found = found["scores"]["train"][metric].as_f64().unwrap();
            assert!((found - score).abs() <= 0.05, "{name}: {metric} is {found}");
        }
    }
}
