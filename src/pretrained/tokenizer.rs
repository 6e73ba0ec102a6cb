//! Text to token ids. Only the caller places special tokens: one that is typed in the text stays text.

use std::ops::Range;

use anyhow::{Context, Error, Result, ensure};
use serde_json::Value;
use tokenizers::models::wordpiece::WordPiece;
use tokenizers::normalizers::BertNormalizer;
use tokenizers::pre_tokenizers::bert::BertPreTokenizer;

use super::checkpoint::{Checkpoint, TOKENIZER, TOKENIZER_CONFIG, VOCABULARY};
use crate::nn::bert::Sequence;
use crate::store::read_json;

#[derive(Clone, Debug)]
pub struct Token {
    pub id: u32,
    pub bytes: Range<usize>,
    /// Which of the tokenizer's words it is a piece of.
    pub word: Option<u32>,
}

pub struct Tokenizer {
    inner: tokenizers::Tokenizer,
    start: u32,
    end: u32,
    mask: Option<u32>,
    padding: Option<u32>,
    unknown: Option<u32>,
    /// Between the texts of a pair, BERT has one end token and RoBERTa two.
    separators: usize,
    longest: usize,
}

impl Tokenizer {
    pub fn load(checkpoint: &Checkpoint) -> Result<Self> {
        let name = checkpoint.name();
        let mut inner = read(checkpoint).with_context(|| format!("cannot read the tokenizer of {name}"))?;
        inner.with_padding(None).with_truncation(None).map_err(Error::from_boxed)?;
        inner.set_encode_special_tokens(true);
        let (tokens, rows) = (inner.get_vocab_size(true), checkpoint.config.vocab_size as usize);
        ensure!(tokens <= rows, "{name} has a tokenizer of {tokens} tokens and a model of {rows}; they do not match");
        let bert = checkpoint.config.model_type == "bert";
        let id = |of_bert: &str, of_roberta: &str| {
            let (usual, other) = if bert { (of_bert, of_roberta) } else { (of_roberta, of_bert) };
            inner.token_to_id(usual).or_else(|| inner.token_to_id(other))
        };
        Ok(Self {
            start: id("[CLS]", "<s>").with_context(|| format!("the tokenizer of {name} has no [CLS] or <s>"))?,
            end: id("[SEP]", "</s>").with_context(|| format!("the tokenizer of {name} has no [SEP] or </s>"))?,
            mask: id("[MASK]", "<mask>"),
            padding: id("[PAD]", "<pad>"),
            unknown: id("[UNK]", "<unk>"),
            separators: if bert { 1 } else { 2 },
            longest: checkpoint.config.longest(),
            inner,
        })
    }

    pub fn mask(&self) -> Option<u32> {
        self.mask
    }

    /// How many tokens fit between the start and the end.
    pub fn room(&self) -> usize {
        self.longest - 2
    }

    fn is_special(&self, id: u32) -> bool {
        [Some(self.start), Some(self.end), self.mask, self.padding].contains(&Some(id))
    }

    pub fn tokens(&self, text: &str) -> Result<Vec<Token>> {
        let encoding = self.inner.encode(text, false).map_err(Error::from_boxed)?;
        let mut tokens = Vec::with_capacity(encoding.len());
        let pieces = encoding.get_ids().iter().zip(encoding.get_offsets()).zip(encoding.get_word_ids());
        for ((&id, &(start, end)), &word) in pieces {
            if !self.is_special(id) {
                tokens.push(Token { id, bytes: start..end, word });
                continue;
            }
            // XLM-R's special tokens are also pieces of its vocabulary, so they are spelt out.
            for letter in self.inner.id_to_token(id).unwrap_or_default().chars() {
                let id = self.inner.token_to_id(&letter.to_string()).or(self.unknown);
                tokens.extend(id.map(|id| Token { id, bytes: start..end, word }));
            }
        }
        Ok(tokens)
    }

    pub fn ids(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self.tokens(text)?.into_iter().map(|token| token.id).collect())
    }

    /// One text between its special tokens. `wanted` counts from the first of `ids`.
    pub fn single(&self, ids: impl IntoIterator<Item = u32>, wanted: impl IntoIterator<Item = usize>) -> Sequence {
        Sequence {
            ids: [self.start].into_iter().chain(ids).chain([self.end]).collect(),
            second: None,
            wanted: wanted.into_iter().map(|position| position + 1).collect(),
        }
    }

    /// Two texts, read at the start token. If they do not fit, the first loses its end, down to half the room.
    pub fn pair(&self, first: &[u32], second: &[u32]) -> Sequence {
        let room = self.room() - self.separators;
        let second = &second[..second.len().min(room - first.len().min(room / 2))];
        let first = &first[..first.len().min(room - second.len())];
        let ids = [&[self.start], first, &vec![self.end; self.separators], second, &[self.end]].concat();
        Sequence { ids, second: Some(first.len() + 2), wanted: vec![0] }
    }

    /// The word that a token spells, unless it is special or only the later piece of a word.
    pub fn word(&self, id: u32) -> Option<String> {
        let piece = self.inner.id_to_token(id).filter(|_| !self.is_special(id) && Some(id) != self.unknown)?;
        let word = match self.inner.get_model() {
            tokenizers::ModelWrapper::WordPiece(_) => Some(piece).filter(|piece| !piece.starts_with("##"))?,
            _ if piece.starts_with(['Ġ', '▁']) => self.inner.decode(&[id], false).ok()?.trim().to_owned(),
            _ => return None,
        };
        (!word.is_empty() && !word.contains(char::REPLACEMENT_CHARACTER)).then_some(word)
    }
}

/// The words of a text with single spaces between them, as the encoders saw text in training.
pub fn single_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn read(checkpoint: &Checkpoint) -> Result<tokenizers::Tokenizer> {
    let file = |name: &str| checkpoint.folder.join(name);
    if file(TOKENIZER).exists() {
        return tokenizers::Tokenizer::from_file(file(TOKENIZER)).map_err(Error::from_boxed);
    }
    let settings = if file(TOKENIZER_CONFIG).exists() { read_json(&file(TOKENIZER_CONFIG))? } else { Value::Null };
    // The defaults are those of Hugging Face's BertTokenizer.
    let on = |key: &str| settings[key].as_bool().unwrap_or(true);
    let accents = settings["strip_accents"].as_bool();
    let normaliser = BertNormalizer::new(true, on("tokenize_chinese_chars"), accents, on("do_lower_case"));
    let pieces = WordPiece::from_file(&file(VOCABULARY).to_string_lossy()).build().map_err(Error::from_boxed)?;
    let mut tokenizer = tokenizers::Tokenizer::new(pieces);
    tokenizer
        .with_pre_tokenizer(Some(BertPreTokenizer))
        .with_normalizer(Some(normaliser))
        .map_err(Error::from_boxed)?;
    Ok(tokenizer)
}
