//! relmine's side of `encoder.py`: answers one JSON request a line, and times each.

use std::io::BufRead;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use relmine::corpus::read;
use relmine::nn::{device, threads};
use relmine::pretrained::{
    Checkpoint, Compute, EntailmentModel, EntityModel, MarkedText, MaskedModel, Precision, Prompt,
};
use serde::Deserialize;
use serde_json::{Value, json};

/// A sentence, and the bytes of its head and its tail.
type Pair = (String, [usize; 2], [usize; 2]);

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Request {
    Start { threads: usize, device: String, precision: Precision },
    Pairs { corpus: PathBuf },
    Masked { model: String, prompt: String, rows: Vec<Pair>, out: PathBuf },
    Entities { model: String, rows: Vec<String> },
    Entailment { model: String, rows: Vec<(String, String)> },
}

fn main() -> Result<()> {
    // A plain `cargo bench` has no requests to send.
    if !std::env::args().any(|argument| argument == "--serve") {
        return Ok(());
    }
    let mut compute = Compute::cpu();
    for line in std::io::stdin().lock().lines() {
        println!("{}", answer(serde_json::from_str(&line?)?, &mut compute)?);
    }
    Ok(())
}

fn answer(request: Request, compute: &mut Compute) -> Result<Value> {
    Ok(match request {
        Request::Start { threads, device, precision } => {
            let (device, _) = device::select(device.parse().map_err(anyhow::Error::msg)?)?;
            threads::use_threads(Some(threads));
            *compute = Compute { device, precision };
            Value::Null
        }
        Request::Pairs { corpus } => {
            let corpus = read::read(&corpus, read::Options::default())?.corpus;
            let pairs = corpus.pairs().iter().map(|pair| corpus.spell(pair));
            pairs.map(|p| json!([p.sentence, [p.head.start, p.head.end], [p.tail.start, p.tail.end]])).collect()
        }
        Request::Masked { model, prompt, rows, out } => {
            let (model, prompt) = (MaskedModel::open(&Checkpoint::find(&model)?, *compute)?, Prompt::new(&prompt)?);
            let marked = |(sentence, [a, b], [c, d]): Pair| MarkedText { sentence, head: a..b, tail: c..d };
            let rows: Vec<_> = rows.into_iter().map(marked).collect();
            let (seconds, vectors) = timed(&rows, compute, |rows| model.embed(&prompt, rows))?;
            vectors.write_npy(out)?;
            json!([seconds, model.precision()])
        }
        Request::Entities { model, rows } => {
            let model = EntityModel::open(&Checkpoint::find(&model)?, *compute)?;
            let (seconds, found) = timed(&rows, compute, |rows| model.find(rows))?;
            let spans = found.iter().map(|found| found.iter().map(|e| json!([e.span.start, e.span.end, e.kind])));
            json!([seconds, spans.map(Value::from_iter).collect::<Value>()])
        }
        Request::Entailment { model, rows } => {
            let model = EntailmentModel::open(&Checkpoint::find(&model)?, *compute)?;
            json!(timed(&rows, compute, |rows| model.entails(rows))?)
        }
    })
}

/// An untimed call, as the peer gets, loads the weights and on a GPU the kernels for every shape.
fn timed<Row, T>(rows: &[Row], compute: &Compute, work: impl Fn(&[Row]) -> Result<T>) -> Result<(f64, T)> {
    work(if compute.device.is_cuda() { rows } else { &rows[..1] })?;
    let began = Instant::now();
    let result = work(rows)?;
    Ok((began.elapsed().as_secs_f64(), result))
}
