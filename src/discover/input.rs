//! Raw text or marked pairs, told apart by their content.

mod kind;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use hashbrown::HashMap;
use tempfile::NamedTempFile;

use crate::corpus::read::{self, Layout};
use crate::corpus::{Builder, Corpus, Dataset};
use crate::pretrained::EntityModel;
use crate::progress;
use crate::relations::{THING, usual_type};
use crate::text::{self, Candidate, Document, Extraction, Mention, ReadOptions, Sentence};
use kind::find_marked_files;

const SENTENCES_AT_ONCE: usize = 1024;

#[derive(Clone, Default)]
pub struct Sources {
    /// Files, folders, or `-` for standard input.
    pub paths: Vec<PathBuf>,
    /// Says that the files have marked pairs, in this layout.
    pub layout: Option<Layout>,
    pub encoding: Option<String>,
    /// Says that the files are raw text, in this column.
    pub text_column: Option<String>,
    /// The most documents, or marked pairs, to read.
    pub limit: Option<usize>,
}

pub enum Input {
    Raw(Vec<Document>),
    Marked(Box<Dataset>),
}

impl Sources {
    /// The names of the inputs, for people.
    pub fn title(&self) -> String {
        let name = |path: &PathBuf| match path.canonicalize().ok().as_deref().and_then(Path::file_name) {
            Some(name) if !is_stream(path) => name.to_string_lossy().into_owned(),
            _ => "standard input".to_owned(),
        };
        match &self.paths[..] {
            [first, _, _, ..] => format!("{} and {} more", name(first), self.paths.len() - 1),
            few => Vec::from_iter(few.iter().map(name)).join(" and "),
        }
    }

    pub(super) fn read(&self) -> Result<Input> {
        // A stream can be read only once, and telling its kind is a reading.
        let mut copies = Vec::new();
        let mut paths = self.paths.clone();
        for path in paths.iter_mut().filter(|path| is_stream(path)) {
            let mut copy = NamedTempFile::new()?;
            let copied = if path == Path::new("-") {
                io::copy(&mut io::stdin(), &mut copy)
            } else {
                File::open(&path).and_then(|mut stream| io::copy(&mut stream, &mut copy))
            };
            copied.context("could not read standard input")?;
            *path = copy.path().to_owned();
            copies.push(copy);
        }
        let restored = |text: &str| {
            copies
                .iter()
                .fold(text.to_owned(), |text, copy| text.replace(&*copy.path().to_string_lossy(), "standard input"))
        };
        let stream_copies = copies.iter().map(|copy| copy.path().to_owned()).collect();
        self.read_files(&paths, stream_copies).map_err(|error| anyhow::anyhow!(restored(&format!("{error:#}"))))
    }

    /// Reads files of marked pairs as one corpus.
    pub fn read_marked(&self, files: &[PathBuf], encoding: Option<&str>) -> Result<Dataset> {
        let read = |file: &PathBuf| read::read(file, read::Options { layout: self.layout, encoding });
        let whole = if let [only] = files {
            read(only)?
        } else {
            let mut whole = Builder::default();
            files.iter().try_for_each(|file| whole.append(read(file)?))?;
            whole.finish()
        };
        match self.limit.filter(|&limit| limit < whole.corpus.pairs().len()) {
            Some(limit) => whole.part(0..limit),
            None => Ok(whole),
        }
    }

    fn read_files(&self, paths: &[PathBuf], stream_copies: Vec<PathBuf>) -> Result<Input> {
        let marked_files = find_marked_files(paths, self)?;
        if !marked_files.is_empty() {
            let hint = if self.layout.is_none() { ". If the input holds documents, give --text-column" } else { "" };
            let dataset = self.read_marked(&marked_files, self.encoding.as_deref());
            return Ok(Input::Marked(Box::new(dataset.map_err(|error| anyhow::anyhow!("{error:#}{hint}"))?)));
        }
        let options = ReadOptions {
            text_column: self.text_column.clone(),
            encoding: self.encoding.clone(),
            limit: self.limit,
            stream_copies,
        };
        Ok(Input::Raw(text::read(paths, &options)?))
    }
}

fn is_stream(path: &Path) -> bool {
    path == Path::new("-") || (path.exists() && !path.is_file() && !path.is_dir())
}

/// Marked pairs in their order, each sentence being a document. `title` names the source of those that have none.
pub(super) fn as_extraction(corpus: &Corpus, title: &str) -> Extraction {
    let mut found = Extraction::default();
    let (mut sentences, mut mentions) = (HashMap::new(), HashMap::new());
    for (number, pair) in corpus.pairs().iter().enumerate() {
        let spelled = corpus.spell(pair);
        let text = &spelled.sentence;
        let sentence = *sentences.entry(pair.sentence).or_insert_with(|| {
            let named = Some(corpus.text(corpus.document(pair.sentence))).filter(|name| !name.is_empty());
            let columns = named.map(|name| ("document".to_owned(), name.to_owned())).into_iter().collect();
            found.sentences.push(Sentence { document: found.documents.len(), bytes: 0..text.len() });
            found.documents.push(Document { source: format!("{title}#{}", number + 1), columns, text: text.clone() });
            found.sentences.len() - 1
        });
        let [first, second] = [(pair.head, spelled.head), (pair.tail, spelled.tail)].map(|(mention, bytes)| {
            *mentions.entry((sentence, mention)).or_insert_with(|| {
                let chars = text[..bytes.start].chars().count()..text[..bytes.end].chars().count();
                let (kind, name) = (corpus.text(mention.kind).to_owned(), corpus.text(mention.name).to_owned());
                found.mentions.push(Mention { sentence, bytes, chars, kind, name });
                found.mentions.len() - 1
            })
        });
        found.pairs.push(Candidate { first, second });
    }
    found.counts.sentences = found.sentences.len();
    found
}

/// Gives each untyped mention the type of the entity that covers most of it. Most statements are safe only with types.
pub(super) fn add_types(found: &mut Extraction, model: impl FnOnce() -> Result<Option<EntityModel>>) -> Result<()> {
    let mut untyped: Vec<usize> =
        (0..found.mentions.len()).filter(|&m| usual_type(&found.mentions[m].kind) == THING).collect();
    let Some(model) = (!untyped.is_empty()).then(model).transpose()?.flatten() else { return Ok(()) };
    untyped.sort_by_key(|&mention| found.mentions[mention].sentence);
    let by_sentence: Vec<_> =
        untyped.chunk_by(|&a, &b| found.mentions[a].sentence == found.mentions[b].sentence).collect();
    let bar = progress::bar("Finding types", by_sentence.len() as u64);
    for chunk in by_sentence.chunks(SENTENCES_AT_ONCE) {
        let sentences: Vec<_> = chunk.iter().map(|own| found.sentence_text(found.mentions[own[0]].sentence)).collect();
        for (own, entities) in chunk.iter().zip(model.find(&sentences)?) {
            for &mention in *own {
                let Mention { bytes, kind, .. } = &mut found.mentions[mention];
                let shared =
                    |span: &std::ops::Range<usize>| span.end.min(bytes.end).saturating_sub(span.start.max(bytes.start));
                let covering =
                    entities.iter().find(|entity| 2 * shared(&entity.span) > bytes.len().max(entity.span.len()));
                *kind = covering.map_or(THING, |entity| &entity.kind).to_owned();
            }
        }
        bar.inc(chunk.len() as u64);
    }
    Ok(())
}
