//! The closed classes of English words, and guesses at the open ones. There is no tagger: entailment checks the guesses.

use std::sync::LazyLock;

use hashbrown::HashSet;

macro_rules! word_lists {
    ($($(#[$doc:meta])* $name:ident: $words:expr;)*) => {$(
        $(#[$doc])*
        pub fn $name(word: &str) -> bool {
            static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| $words.split_whitespace().collect());
            WORDS.contains(word)
        }
    )*};
}

word_lists! {
    is_article: "a an the";
    is_possessive: "his her its their our my your 's";
    is_preposition: "of in at on for to from with by into onto over under near about against between among through \
        across around within without toward towards via during off outside inside behind beyond upon per despite along \
        alongside including like than throughout amid above below beside out up down";
    is_conjunction: "and or but nor as after before since until while when where because although though if unless \
        whether that so yet once whereas how why what";
    is_relative: "who which that whom whose";
    is_pronoun: "i you he she it we they him them us me this these those there itself himself herself themselves some \
        any all both each no such";
    is_copula: "is are was were be been being am";
    is_perfect: "has have had having";
    is_modal: "will would could can cannot may might shall should must do does did not n't never";
    is_plain_adverb: "also then later now still first once again already soon just long since too further together back \
        here twice earlier often always ago aged according";
    is_time: "monday tuesday wednesday thursday friday saturday sunday today yesterday tomorrow tonight last next";
    is_speech: "said says say told tells stated states added adds wrote writes reported reports noted notes announced \
        announces confirmed confirms explained explains tweeted remarked commented asked replied";
    is_irregular_verb: "became began beat bit blew born bought broke broken brought built came caught chose chosen dealt \
        drew drove fell felt fled flew flown fought found gave given got grew grown heard held hid hit kept knew known \
        led left lent lost made meant met overtook oversaw paid put quit ran rose sang sank sat saw seen sent set shot \
        shown sold sought spent spoke stood stole struck swore sworn taken taught thought threw took undertook went \
        withdrew woke won wore written";
    /// Present forms that are seldom plural nouns.
    is_present_verb: "owns runs leads makes operates serves lies includes contains becomes remains belongs lives believes \
        thinks wants takes gives gets goes comes has employs manages provides produces sells buys joins meets teaches \
        writes holds follows appears seems continues argues suggests describes";
    is_noun_like_a_verb: "united limited red bed shed speed seed creed breed hundred fred ted ed armed retired \
        embattled exiled disgraced renowned famed acclaimed esteemed family italy july rally ally assembly supply \
        monopoly anomaly fly daily weekly monthly early holy only elderly";
    /// Titles that are held of a place: a French president is the president of France, as a French poet is not its poet.
    is_office: "president minister governor mayor king queen emperor chancellor premier senator secretary ambassador \
        leader sultan emir monarch ruler prince princess sheriff bishop archbishop commissioner treasurer representative";
    is_job: "spokesperson chair executive director founder head chief manager coach editor professor owner officer \
        commander captain adviser lawyer reporter correspondent analyst researcher scientist engineer administrator dean speaker";
    /// Titles with one holder at a time, which take "the".
    is_sole_title: "president governor mayor king queen emperor chancellor premier sultan emir monarch ruler sheriff \
        leader chair head chief executive manager coach captain commander administrator dean treasurer owner director speaker";
    /// Words that change what a title means, so that it cannot be shortened past them.
    is_title_prefix: "vice deputy prime assistant associate lieutenant shadow first chief attorney";
    is_vague: "name one same opposite equivalent rest best worst most end case example subject result source kind type year day \
        time lot number night week home story location site place work center centre heart face";
    /// Taken for organisations in "Defence Secretary", where they are part of a title.
    is_portfolio: "defence defense commerce justice information state health interior finance education foreign energy \
        treasury transport transportation agriculture home security trade environment culture tourism economy";
    /// Ranks and sees, which say nothing of the body or nation named before them.
    is_rank: "captain commander colonel lieutenant sergeant admiral major corporal bishop archbishop";
    /// Titles that the common relations cover.
    is_common_title: "leader head chief founder owner member son daughter wife husband brother sister native resident \
        author student graduate winner capital part city town village";
    /// People named after a body that they do not belong to.
    is_outsider: "fan supporter customer client shopper passenger user patient visitor investor critic rival victim \
        opponent guest viewer reader subscriber tenant creditor watcher";
    is_former: "former formerly ex late retired then ousted one-time onetime past previous previously";

    /// Anywhere between two mentions, these take the claim back.
    is_negation: "not n't never no nor neither cannot without will would could may might should must if unless whether \
        failed refused declined rejected almost nearly possible possibly potential potentially perhaps probably likely \
        unlikely apparently would-be self-proclaimed self-styled so-called future prospective candidate nominee \
        hopeful aspiring incoming upcoming fake wrongly mistakenly";
    /// What these say is one side's story.
    is_accuser: "prosecutor prosecutors prosecution lawsuit suit indictment complaint plaintiff plaintiffs critics \
        opponents accusers tabloid tabloids unnamed anonymous";
    /// Earlier in the sentence, these put what follows in doubt.
    is_condition: "not n't never no nobody neither if unless whether suppose imagine";
}

/// Stems of words that report a wish, a plan or a suspicion.
const WISHES: &[&str] = &[
    "hope", "hoping", "wish", "want", "plan ", "plans", "planned", "planning", "propos", "intend", "expect", "predict",
    "suspect", "accus", "believ", "thought", "think", "doubt", "fear", "attempt", "tried", "trying", "seek", "sought",
    "consider", "suggest", "insist", "pretend", "dream", "seem",
];

/// Stems of words that dispute a claim, even from after it.
const DISPUTES: &[&str] = &[
    "deny",
    "denie",
    "denial",
    "alleg",
    "claim",
    "asserted ",
    "asserts ",
    "rumo",
    "reportedly",
    "purported",
    "supposed",
    "false",
    "untrue",
    "speculat",
    "unconfirmed",
    "unverified",
    "refut",
    "debunk",
    "hoax",
    "forged",
    "fabricat",
    "retract",
    "lied ",
    "myth ",
    "disput",
    "? ",
];

/// A stem that ends in a space is a whole word.
fn has_stem(word: &str, stems: &[&str]) -> bool {
    stems.iter().any(|stem| stem.strip_suffix(' ').map_or_else(|| word.starts_with(stem), |whole| word == whole))
}

pub fn is_wish(word: &str) -> bool {
    has_stem(word, WISHES)
}

pub fn is_dispute(word: &str) -> bool {
    has_stem(word, DISPUTES)
}

pub fn is_hedge(word: &str) -> bool {
    is_negation(word) || is_wish(word) || is_dispute(word)
}

pub fn is_adverb(word: &str) -> bool {
    is_plain_adverb(word) || (word.len() > 4 && word.ends_with("ly") && !is_noun_like_a_verb(word))
}

pub fn is_auxiliary(word: &str) -> bool {
    is_copula(word) || is_perfect(word) || is_modal(word)
}

pub fn is_past(word: &str) -> bool {
    let regular = word.len() > 3 && word.ends_with("ed") && (!word.contains('-') || word.starts_with("co-"));
    is_irregular_verb(word) || (regular && !is_noun_like_a_verb(word))
}

/// Surely a verb. One that might be a plural noun is not counted.
pub fn is_verb(word: &str) -> bool {
    is_past(word) || is_speech(word) || is_present_verb(word) || is_auxiliary(word)
}

pub fn is_plural_or_present(word: &str) -> bool {
    word.len() > 3 && word.ends_with('s') && !["ss", "us", "is"].iter().any(|ending| word.ends_with(ending))
}

pub fn is_function_word(word: &str) -> bool {
    [
        is_article,
        is_possessive,
        is_preposition,
        is_conjunction,
        is_relative,
        is_pronoun,
        is_auxiliary,
        is_adverb,
        is_time,
    ]
    .iter()
    .any(|is| is(word))
}

/// One spelling for titles that differ only by sex, dialect or abbreviation.
pub fn usual_title(word: &str) -> &str {
    match word {
        "spokesman" | "spokeswoman" => "spokesperson",
        "chairman" | "chairwoman" | "chairperson" => "chair",
        "ceo" => "chief executive",
        "pm" => "prime minister",
        "vp" | "vice-president" => "vice president",
        "co-founder" | "cofounder" => "founder",
        "advisor" => "adviser",
        "journalist" => "reporter",
        "boss" => "head",
        "gov" => "governor",
        "sen" => "senator",
        "rep" | "congressman" | "congresswoman" => "representative",
        "prof" => "professor",
        _ => word,
    }
}

/// Whether "A is the WORD of B" could say something.
pub fn is_relational(word: &str) -> bool {
    word.len() > 2
        && word.chars().all(|c| c.is_ascii_lowercase())
        && !is_function_word(word)
        && !is_verb(word)
        && !is_vague(word)
        && !is_plural_or_present(word)
}
