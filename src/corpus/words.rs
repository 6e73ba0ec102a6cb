//! Words: which ones carry meaning, and where an untokenised sentence divides into them.

use std::ops::Range;
use std::sync::LazyLock;

use hashbrown::HashSet;
use unicode_segmentation::UnicodeSegmentation;

/// English function words. Saved models were featurised with this list, so a change needs a new run format.
const STOP_WORDS: &str = "\
    a an the this that these those each every some any all both few more most other such no own same \
    i me my myself we us our ours ourselves you your yours yourself yourselves he him his himself \
    she her hers herself it its itself they them their theirs themselves who whom whose which what \
    am is are was were be been being has have had having do does did doing \
    can could will would shall should may might must \
    about above across after against along among around as at before behind below between by down during \
    for from in into near of off on onto out over per since than through to toward towards under until up upon \
    via with within without and but or nor so yet if because while although though when where why how \
    not only very too also just then there here again once now 's 're 've 'd 'll 'm n't \
    -lrb- -rrb- -lsb- -rsb- -lcb- -rcb-";

/// Whether a lower-cased word is a function word.
pub fn is_stop_word(word: &str) -> bool {
    static SET: LazyLock<HashSet<&str>> = LazyLock::new(|| STOP_WORDS.split(' ').collect());
    SET.contains(word)
}

/// Whether a lower-cased word is neither a stop word, nor punctuation, nor holds a digit.
pub fn is_content_word(word: &str) -> bool {
    word.chars().any(char::is_alphabetic) && !word.chars().any(char::is_numeric) && !is_stop_word(word)
}

/// An untokenised sentence, divided at Unicode's word boundaries.
#[derive(Default)]
pub struct Tokens<'a> {
    pub words: Vec<&'a str>,
    /// The words that follow the one before with no space.
    pub glued: Vec<u16>,
    starts: Vec<usize>,
}

impl<'a> Tokens<'a> {
    /// Also divides at the ends of each of `mentions`, given in bytes, so that a mention is always whole tokens.
    pub fn new(text: &'a str, mentions: &[Range<usize>]) -> Self {
        let mut cuts: Vec<_> = mentions.iter().flat_map(|bytes| [bytes.start, bytes.end]).collect();
        cuts.extend([0, text.len()]);
        cuts.sort_unstable();
        let mut tokens = Self::default();
        let mut last_end = None;
        for piece in cuts.windows(2) {
            for (offset, word) in text[piece[0]..piece[1]].split_word_bound_indices() {
                if !word.trim().is_empty() {
                    let start = piece[0] + offset;
                    if last_end == Some(start) {
                        tokens.glued.push(tokens.words.len() as u16);
                    }
                    last_end = Some(start + word.len());
                    tokens.words.push(word);
                    tokens.starts.push(start);
                }
            }
        }
        tokens
    }

    /// The tokens that begin within some bytes of the text.
    pub fn span(&self, bytes: &Range<usize>) -> Range<usize> {
        let first_from = |offset| self.starts.partition_point(|&start| start < offset);
        first_from(bytes.start)..first_from(bytes.end)
    }

    /// The bytes of the text that some tokens cover.
    pub fn bytes(&self, span: &Range<usize>) -> Range<usize> {
        self.starts[span.start]..self.starts[span.end - 1] + self.words[span.end - 1].len()
    }
}
