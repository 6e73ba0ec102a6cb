//! A damaged cache is detected and rebuilt, so it never changes a result.

use super::*;

#[test]
fn damaged_cache_files_are_rebuilt_and_change_nothing() {
    let folder = discovered();
    let read_results = || {
        let triples = lines(&folder.run("export run --format jsonl"));
        let confidences = Vec::from_iter(triples.iter().map(|triple| triple["confidence"].as_f64().unwrap()));
        (folder.read("run/assignments-train.csv"), confidences)
    };
    let (expected_assignments, expected_confidences) = read_results();
    let cache = BTreeMap::from_iter(
        list_files(&folder.path(".cache")).into_iter().map(|path| (path.clone(), fs::read(path).unwrap())),
    );
    let zero_second_half: fn(&mut Vec<u8>) = |bytes| {
        let middle = bytes.len() / 2;
        bytes[middle..].fill(0);
    };
    let truncate: fn(&mut Vec<u8>) = |bytes| bytes.truncate(bytes.len() / 2);
    for damage in [zero_second_half, truncate] {
        for (path, bytes) in &cache {
            let mut damaged = bytes.clone();
            damage(&mut damaged);
            fs::write(path, damaged).unwrap();
        }
        fs::remove_dir_all(folder.path("run")).unwrap();
        folder.run(&discover("news.csv"));
        let (assignments, confidences) = read_results();
        assert_eq!(assignments, expected_assignments);
        assert_eq!(confidences.len(), expected_confidences.len());
        // In floating point, the last bits of a score depend on the batch that it is recomputed in.
        assert!(
            confidences.iter().zip(&expected_confidences).all(|(actual, expected)| (actual - expected).abs() < 1e-5)
        );
        for (path, bytes) in &cache {
            let repaired = fs::read(path).unwrap();
            let holds_scores = path.starts_with(folder.path(".cache/entailment-scores"));
            assert!(repaired == *bytes || (holds_scores && repaired.len() == bytes.len()), "{}", path.display());
        }
    }
}
