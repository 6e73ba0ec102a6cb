//! Downloads of pretrained models from a mock hub.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::common::Folder;
use crate::mock_hub::{COMMIT, ERROR_PAGE, Fault, MODEL, MockHub, WEIGHTS, compute_etag, read_model_file};

const FILES: [&str; 3] = ["config.json", "tokenizer.json", WEIGHTS];
const TOKEN: &str = "hf_test";

struct Session {
    folder: Folder,
    hub: MockHub,
}

impl Session {
    fn start(faults: impl IntoIterator<Item = Fault>) -> Self {
        let folder = Folder::new();
        folder.write("pairs.csv", "sentence,head,tail\nAl met Bo,Al,Bo\nCy left Oslo,Cy,Oslo\n");
        Self { folder, hub: MockHub::start(faults) }
    }

    /// A command that loads `model`, with none of the user's Hugging Face or proxy settings.
    fn make_command(&self, model: &str) -> Command {
        let mut command = self.folder.command(&format!("embed pairs.csv --set model.encoder={model}"));
        for (name, _) in std::env::vars_os() {
            let upper_name = name.to_string_lossy().to_uppercase();
            if ["HF_", "HUGGINGFACE_"].iter().any(|prefix| upper_name.starts_with(prefix))
                || upper_name.ends_with("_PROXY")
            {
                command.env_remove(name);
            }
        }
        command.env("HF_ENDPOINT", &self.hub.endpoint).env("HF_HOME", self.folder.path("hf"));
        command.env("HF_HUB_DOWNLOAD_TIMEOUT", "10");
        command
    }

    fn get_model_directory(&self) -> PathBuf {
        self.folder.path("hf/hub/models--tiny--model")
    }

    fn get_blob_path(&self, file: &str) -> PathBuf {
        self.get_model_directory().join("blobs").join(compute_etag(file))
    }

    fn get_snapshot_path(&self, file: &str) -> PathBuf {
        self.get_model_directory().join("snapshots").join(COMMIT).join(file)
    }

    /// Runs `command`, and checks that the cache then holds exactly the model's files in Python's layout.
    #[track_caller]
    fn assert_loads(&self, command: &mut Command) {
        let output = command.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        assert_eq!(fs::read_to_string(self.get_model_directory().join("refs/main")).unwrap(), COMMIT);
        for file in FILES {
            let target = fs::read_link(self.get_snapshot_path(file)).unwrap();
            assert_eq!(target, PathBuf::from("../../blobs").join(compute_etag(file)));
            assert!(fs::read(self.get_snapshot_path(file)).ok() == read_model_file(file), "{file} differs");
        }
        assert_eq!(fs::read_dir(self.get_model_directory().join("blobs")).unwrap().count(), FILES.len());
    }
}

#[track_caller]
fn assert_fails_with(command: &mut Command, expected: &str) {
    let output = command.output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(1) && message.contains(expected), "expected {expected:?} in: {message}");
}

#[test]
fn failed_download_is_never_cached() {
    let cases = [
        (Fault::Status(403), "HTTP 403"),
        (Fault::Status(429), "HTTP 429"),
        (Fault::Status(503), "HTTP 503"),
        (Fault::Truncate, "interrupted"),
        (Fault::TruncateWithoutLength, "interrupted"),
        (Fault::FlipLastByte, "without the hash"),
    ];
    for (fault, expected) in cases {
        let session = Session::start([fault; 20]);
        assert_fails_with(&mut session.make_command(MODEL), expected);
        assert!(!session.get_blob_path(WEIGHTS).exists(), "{fault:?}");
        session.hub.clear_faults();
        session.assert_loads(&mut session.make_command(MODEL));
    }
}

#[test]
fn stalled_download_times_out() {
    let session = Session::start([Fault::Stall; 4]);
    assert_fails_with(session.make_command(MODEL).env("HF_HUB_DOWNLOAD_TIMEOUT", "1"), "timed out");
    assert!(!session.get_blob_path(WEIGHTS).exists());
}

#[test]
fn transient_faults_are_retried_from_the_same_offset() {
    let session = Session::start([Fault::Status(429), Fault::Truncate, Fault::Status(503)]);
    session.assert_loads(&mut session.make_command(MODEL));
    let half_size = read_model_file(WEIGHTS).unwrap().len() / 2;
    assert_eq!(session.hub.take_requests().pop().unwrap().range, Some(format!("bytes={half_size}-")));
}

#[test]
fn poisoned_cache_is_repaired() {
    let session = Session::start([]);
    session.assert_loads(&mut session.make_command(MODEL));
    for file in FILES {
        fs::write(session.get_blob_path(file), ERROR_PAGE).unwrap();
    }
    assert_fails_with(session.make_command(MODEL).env("HF_HUB_OFFLINE", "1"), "config.json is corrupt");
    session.assert_loads(&mut session.make_command(MODEL));

    // Deleting the link leaves the poisoned blob, which must not be linked again.
    fs::write(session.get_blob_path(WEIGHTS), ERROR_PAGE).unwrap();
    fs::remove_file(session.get_snapshot_path(WEIGHTS)).unwrap();
    session.assert_loads(&mut session.make_command(MODEL));

    session.hub.take_requests();
    session.assert_loads(&mut session.make_command(MODEL));
    assert_eq!(session.hub.take_requests().len(), 0, "an intact cache needs no request");
}

#[test]
fn cache_variables_are_expanded() {
    for (name, value) in [("HF_HOME", "~/hf"), ("HF_HUB_CACHE", "${HOME}/hf/hub")] {
        let session = Session::start([]);
        let mut command = session.make_command(MODEL);
        command.env("HOME", session.folder.path("")).env("HF_HOME", session.folder.path("unused")).env(name, value);
        session.assert_loads(&mut command);
    }
}

#[test]
fn token_is_sent_only_to_the_endpoint() {
    for is_token_stored in [false, true] {
        let session = Session::start([]);
        let mut command = session.make_command(MODEL);
        if is_token_stored {
            session.folder.write("hf/token", format!("{TOKEN}\n"));
        } else {
            command.env("HF_TOKEN", TOKEN);
        }
        session.assert_loads(&mut command);
        let requests = session.hub.take_requests();
        assert!(requests.iter().any(|request| request.is_cdn));
        for request in requests {
            assert_eq!(request.authorization, (!request.is_cdn).then(|| format!("Bearer {TOKEN}")));
        }
    }
}

#[test]
fn concurrent_processes_download_a_file_once() {
    let session = Session::start([]);
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| session.assert_loads(&mut session.make_command(MODEL)));
        }
    });
    assert_eq!(session.hub.take_requests().iter().filter(|request| request.is_cdn).count(), 1);
}

#[test]
fn unknown_model_is_explained() {
    let session = Session::start([]);
    assert_fails_with(&mut session.make_command("tiny/other"), "Check the spelling");
}
