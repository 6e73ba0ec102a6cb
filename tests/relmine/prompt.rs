//! The prompt model, with tiny encoders of random weights.

use std::collections::BTreeSet;
use std::ops::Range;
use std::process::Stdio;

use serde_json::Value;

use crate::common::{Folder, project};

fn encoder(name: &str) -> String {
    format!("--set 'model.encoder={}'", project(&format!("tests/fixtures/encoders/{name}-masked")))
}

fn row(sentence: &str, head: &str, tail: &str) -> String {
    format!("{sentence},{head},{tail},,\n")
}

/// Distinct pairs of three wordings.
fn pairs(numbers: Range<usize>) -> String {
    let pair = |number: usize| {
        let (head, tail) = (format!("Ada {number}"), format!("Rome {}", number % 11));
        row(
            &format!("{head} {} {tail}.", ["was born in", "said that she is the director of", "closed"][number % 3]),
            &head,
            &tail,
        )
    };
    numbers.map(pair).collect()
}

fn save(folder: &Folder, name: &str, rows: String) {
    folder.write(name, format!("sentence,head,tail,head_type,tail_type\n{rows}"));
}

fn with_pairs(count: usize) -> Folder {
    let folder = Folder::new();
    save(&folder, "pairs.csv", pairs(0..count));
    folder
}

fn train(more: &str) -> String {
    format!("train prompt --train pairs.csv {} {more}", encoder("roberta"))
}

fn clusters(folder: &Folder, run_and_file: &str) -> Vec<u64> {
    let cluster = |line| serde_json::from_str::<Value>(line).unwrap()["cluster"].as_u64().unwrap();
    folder.run(&format!("predict {run_and_file}")).lines().map(cluster).collect()
}

fn distinct<T: Ord>(values: impl IntoIterator<Item = T>) -> usize {
    BTreeSet::from_iter(values).len()
}

fn copy_encoder(folder: &Folder, to: &str) {
    for file in ["config.json", "model.safetensors", "tokenizer.json"] {
        let bytes = std::fs::read(project(&format!("tests/fixtures/encoders/roberta-masked/{file}"))).unwrap();
        folder.write(&format!("{to}/{file}"), bytes);
    }
}

fn newly_embedded(folder: &Folder, more: &str) -> usize {
    let said = folder.run(&format!("embed pairs.csv {} {more}", encoder("roberta")));
    said.split(' ').nth(1).unwrap().replace(',', "").parse().unwrap()
}

#[test]
fn each_kind_of_encoder_clusters_fifty_pairs_whatever_the_threads() {
    for name in ["bert", "roberta", "xlm-roberta"] {
        let [one, three] = [1, 3].map(|threads| {
            let folder = with_pairs(50);
            let prompt = "--set 'model.prompt={sentence} {tail} ist {mask} von {head}.' --set model.clusters=4";
            folder.run(&format!(
                "train prompt --train pairs.csv {} {prompt} --threads {threads} --out run",
                encoder(name)
            ));
            clusters(&folder, "run pairs.csv")
        });
        assert_eq!((one.len(), distinct(&one)), (50, 4), "{name}");
        assert_eq!(one, three, "{name}");
    }
}

#[test]
fn new_pairs_go_where_they_would_have_gone_in_training() {
    let folder = with_pairs(60);
    folder.run(&train("--set model.clusters=5 --out run"));
    // With types that the model has not seen, each is a new pair with an old vector.
    save(&folder, "retyped.csv", pairs(0..60).replace(",,", ",A,B"));
    std::fs::remove_dir_all(folder.path(".cache")).unwrap();
    let trained = clusters(&folder, "run pairs.csv");
    assert!(!folder.path(".cache/embeddings").exists());
    assert_eq!(clusters(&folder, "run retyped.csv"), trained);
    assert!(folder.path(".cache/embeddings").exists());

    save(&folder, "mixed.csv", pairs(100..110) + &pairs(0..60));
    let mixed = clusters(&folder, "run mixed.csv");
    assert!(mixed[10..] == trained && mixed.iter().all(|&cluster| cluster < 5));
}

#[test]
fn a_recut_embeds_nothing_and_refines_the_clusters() {
    let folder = with_pairs(90);
    folder.run(&train("--set model.clusters=3 --out run"));
    let coarse = clusters(&folder, "run pairs.csv");
    std::fs::remove_dir_all(folder.path(".cache")).unwrap();
    assert_eq!(folder.json("relations run --clusters 8 --json")["clusters"], 8);
    let fine = clusters(&folder, "run pairs.csv");
    assert_eq!((distinct(&fine), distinct(fine.iter().zip(&coarse))), (8, 8));
    assert!(!folder.path(".cache/embeddings").exists());
    folder.refuses("relations run --clusters 91", &["at most"]);
}

#[test]
fn only_new_pairs_are_embedded_and_shards_share_them() {
    let folder = with_pairs(40);
    folder.run(&train("--out run"));
    save(&folder, "pairs.csv", pairs(40..70) + &pairs(0..70));
    let shares = ["1/2", "2/2"].map(|shard| newly_embedded(&folder, &format!("--shard {shard}")));
    assert!(shares[0] + shares[1] == 30 && !shares.contains(&0), "{shares:?}");
    assert_eq!(newly_embedded(&folder, ""), 0);
}

#[test]
fn embedding_goes_on_after_a_kill() {
    let folder = with_pairs(4000);
    let arguments = format!("embed pairs.csv {} --threads 1", encoder("roberta"));
    let mut child = folder.command(&arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let within = |path| std::fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
    let has_saved = || {
        let mut files = within(folder.path(".cache/embeddings")).flat_map(within);
        files.any(|file| file.extension().is_some_and(|end| end == "f16"))
    };
    while !has_saved() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(newly_embedded(&folder, "") < 4000);
    assert_eq!(newly_embedded(&folder, ""), 0);
}

#[test]
fn a_long_sentence_and_a_typed_mask_are_pairs_like_any_other() {
    let (folder, filler) = (Folder::new(), "and the ".repeat(400));
    let odd = [format!("{filler}Ada {filler}left Rome {filler}"), "Ada typed <mask> and [MASK] in Rome.".to_owned()];
    save(&folder, "pairs.csv", pairs(0..20) + &odd.map(|sentence| row(&sentence, "Ada", "Rome")).concat());
    folder.run(&train("--out run"));
    assert_eq!(clusters(&folder, "run pairs.csv").len(), 22);
}

#[test]
fn a_few_pairs_get_an_answer_or_a_reason() {
    let folder = with_pairs(1);
    folder.run(&train("--out one"));
    assert_eq!(clusters(&folder, "one pairs.csv"), [0]);
    save(&folder, "pairs.csv", pairs(0..3).repeat(4));
    folder.refuses(&train("--set model.clusters=10"), &["10 clusters of 3 distinct pairs", "ask for fewer"]);
}

#[test]
fn a_run_refuses_an_encoder_that_has_changed() {
    let folder = with_pairs(20);
    copy_encoder(&folder, "mine");
    folder.run("train prompt --train pairs.csv --set model.encoder=mine --out run");
    save(&folder, "new.csv", pairs(20..22));
    assert_eq!(clusters(&folder, "run new.csv").len(), 2);
    folder.write("mine/config.json", folder.read("mine/config.json").replace("1e-12", "1e-11"));
    folder.refuses("predict run new.csv", &["mine", "has changed"]);
}

#[test]
fn offline_a_run_keeps_to_its_commit_and_a_missing_model_is_explained() {
    let (folder, commit) = (with_pairs(20), "1".repeat(40));
    copy_encoder(&folder, &format!("hub/models--tiny--model/snapshots/{commit}"));
    folder.write("hub/models--tiny--model/refs/main", &commit);
    let offline = |arguments: &str| {
        let mut command = folder.command(arguments);
        let output = command.env("HF_HUB_CACHE", folder.path("hub")).env("HF_HUB_OFFLINE", "1").output().unwrap();
        (output.status.success(), String::from_utf8(output.stderr).unwrap())
    };
    let (trained, said) = offline("train prompt --train pairs.csv --set model.encoder=tiny/model --out run");
    assert!(trained && folder.read("run/model/prompt.json").contains(&format!("tiny/model@{commit}")), "{said}");

    folder.write("hub/models--tiny--model/refs/main", "2".repeat(40));
    save(&folder, "new.csv", pairs(20..22));
    assert!(offline("predict run new.csv").0);
    let (trained, said) = offline("train prompt --train pairs.csv --set model.encoder=tiny/other");
    assert!(!trained && said.contains("tiny/other has not been downloaded") && said.contains("HF_HOME"), "{said}");
}
