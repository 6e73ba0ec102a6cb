//! Users' files, as editors and spreadsheets save them, through the command line.

use std::io::Write;

use crate::common::{Folder, project};

const PAIRS: &str = "sentence,head,tail,label\nZoë runs Lumen.,Zoë,Lumen,runs\nBo left Oslo.,Bo,Oslo,left\n";
const EXPERIMENT: &str = "# Zoë's\nmodel:\n  kind: etype\n  clusters: 3\ncorpus: sample\n";

/// The ways to save any text.
fn savings(text: &str) -> Vec<Vec<u8>> {
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(text.as_bytes()).unwrap();
    vec![
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        marked.into(),
        text.replace('\n', "\n\n").into(),
        text.trim_end().into(),
        gzip.finish().unwrap(),
        zstd::encode_all(text.as_bytes(), 0).unwrap(),
    ]
}

#[test]
fn pairs_read_the_same_however_they_are_saved() {
    let folder = Folder::new();
    folder.write("pairs", PAIRS);
    let clean = folder.run("data convert pairs --to tsv");
    assert_eq!(clean.lines().next(), Some("\tZoë\tLumen\t-\tTRIGGER:\t\tZoë runs Lumen .\t\truns\t0-1\t2-3"));
    let opennre = folder.run("data convert pairs --to opennre");
    let titled = format!("Our pairs;;;\n;;;\n{}", PAIRS.replace(',', ";").replace("sentence", "Sentence"));
    for text in [PAIRS, &PAIRS.replace(',', "\t"), &titled, &opennre, &clean] {
        for saved in savings(text) {
            folder.write("pairs", &saved);
            assert_eq!(folder.run("data convert pairs --to tsv"), clean, "{}", String::from_utf8_lossy(&saved));
        }
    }
}

#[test]
fn an_experiment_reads_the_same_however_it_is_saved() {
    let folder = Folder::new();
    for saved in savings(EXPERIMENT) {
        folder.write("mine.yaml", saved);
        assert_eq!(folder.json("train mine.yaml --out run --json")["outcome"]["clusters_used"], 3);
    }
}

#[test]
fn another_encoding_is_refused_until_it_is_named() {
    let folder = Folder::new();
    folder.write("old.csv", encoding_rs::WINDOWS_1252.encode(PAIRS).0);
    folder.refuses("data stats old.csv", &["old.csv", "line 2", "UTF-8"]);
    assert!(folder.run("data convert old.csv --encoding latin1").contains("Zoë"));
}

#[test]
fn input_past_a_limit_is_refused_under_a_cap_on_memory_and_time() {
    let folder = Folder::new();
    let row = "\ta\tb\tA-B\t\t\ta b\t\t\n";
    folder.write("long.txt", format!("{row}{}", "a".repeat(60 << 20)));
    folder.write("deep.json", format!(r#"[{{"subj_start": 0, "relation": {}"#, "[".repeat(1_000_000)));
    folder.write("deep.yaml", format!("model: {}", "[".repeat(100_000)));
    let doubling = (1..40).map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1));
    folder.write("aliases.yaml", format!("a0: &a0 x\n{}", String::from_iter(doubling)));
    folder.write("wide.yaml", format!("a: &a {}\nb: [{}]", "x".repeat(400_000), "*a, ".repeat(100_000)));
    // Each gzip member expands to 1 MB, so the file expands to 3 GB.
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all("\n".repeat(1 << 20).as_bytes()).unwrap();
    folder.write("bomb.txt.gz", gzip.finish().unwrap().repeat(3000));
    folder.write("sparse.csv", PAIRS.repeat(50_000));
    std::fs::File::options().write(true).open(folder.path("sparse.csv")).unwrap().set_len(3 << 30).unwrap();
    let deep_override = format!("train march --set model.clusters={}", "[".repeat(100_000));
    for (arguments, words) in [
        ("data stats sparse.csv", ["sparse.csv", "2 GB"]),
        ("discover sparse.csv --text-column sentence", ["sparse.csv", "2048 MB"]),
        ("train wide.yaml", ["wide.yaml", "aliases expanded"]),
        ("discover bomb.txt.gz", ["bomb.txt.gz", "compression ratio"]),
        ("score bomb.txt.gz bomb.txt.gz", ["bomb.txt.gz", "compression ratio"]),
        (&deep_override, ["model.clusters", "expected a whole number"]),
        ("data stats long.txt", ["line 2", "limit of 16 MB"]),
        ("data stats deep.json", ["deep.json", "line 1"]),
        ("train deep.yaml", ["deep.yaml", "limit of 64"]),
        ("train aliases.yaml", ["aliases.yaml", "limit"]),
        ("train march --set model.clusters=1000000", ["model.clusters", "2000"]),
    ] {
        let mut command = folder.command(&format!("--threads 2 --device cpu {arguments}"));
        let capped = || {
            for (resource, most) in [(libc::RLIMIT_DATA, 2 << 30), (libc::RLIMIT_CPU, 20)] {
                // SAFETY: it only reads the limit that it is given.
                unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: most, rlim_max: most }) };
            }
            Ok(())
        };
        // SAFETY: `setrlimit` is safe between fork and exec.
        unsafe { std::os::unix::process::CommandExt::pre_exec(&mut command, capped) };
        let output = command.output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && words.iter().all(|word| message.contains(word)), "{output:?}");
    }
}

#[test]
fn a_converted_corpus_gives_the_same_answers() {
    let (folder, test) = (Folder::new(), project("experiments/sample/news-test.json"));
    folder.run("train march-ls-ld --set training.epochs=1 --out run");
    let location = regex::Regex::new(r#","(line|record)":\d+"#).unwrap();
    let run_predict = |path: &str| location.replace_all(&folder.run(&format!("predict run '{path}'")), "").into_owned();
    let answers = run_predict(&test);
    for name in ["copy.json", "copy.tsv"] {
        folder.run(&format!("data convert '{test}' --out {name}"));
        assert_eq!(run_predict(name), answers, "{name}");
    }
}

#[test]
fn any_tool_is_scored_from_two_files() {
    let folder = Folder::new();
    folder.write("gold", "a\na\nno_relation\nb\nb\n");
    folder.write("found", "1\n1\n2\n1\n2\n");
    let scores = folder.json("score gold found --json");
    // Precision is (2/3 + 2/3 + 1/3 + 1) / 4, and recall (1 + 1 + 1/2 + 1/2) / 4.
    assert_eq!((&scores["pairs"], &scores["b3_recall"]), (&4.into(), &75.0.into()));
    assert!((scores["b3_precision"].as_f64().unwrap() - 200.0 / 3.0).abs() < 1e-9);
    folder.write("found", "1\n1\n");
    folder.refuses("score gold found", &["5 lines", "has 2"]);
}
