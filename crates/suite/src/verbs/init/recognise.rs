//! Guessing from a function's name what it computes, and whether to give it an entry.

use super::source::Prototype;
use lastbit_float::Format;
use lastbit_oracle::{Function, Listing};
use lastbit_targets::Named;

/// Names in the catalogue that programs use for other things too, as in `list_add` and `log_message`.
const EVERYDAY_WORDS: &str = "add sub mul div divide mad abs min max maxmag minmag log ln exp pow round floor ceil \
                              trunc fract convert remainder degrees radians j0 j1 jn y0 y1 yn";
/// Words that show a library's function to be a scalar one on floats.
const FLOAT_WORDS: &str = "f32 f64 float double fast faster approx precise accurate math cr";
/// Words that show a library's function to work on something other than f32 or f64 scalars.
const NON_FLOAT_WORDS: &str = "int uint i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 long ld f16 bf16 half f80 f128 complex \
                               fixed q15 q31 ps pd sse sse2 avx avx2 avx512 neon sve simd v vec vector array arr batch \
                               inplace init free new create destroy table kernel mpfr mpz mpf";
/// The catalogue has these as aliases, but C has no such functions.
const NOT_IN_C: &str = "min max mad ln";

fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// The words of a name such as `my_expf` or `fastLog2`, in lower case.
fn words_of(name: &str) -> Vec<String> {
    let with_separator = |c: char| c.is_uppercase().then_some('_').into_iter().chain([c.to_ascii_lowercase()]);
    let snake_case: String = name.chars().flat_map(with_separator).collect();
    snake_case.split('_').filter(|word| !word.is_empty()).map(String::from).collect()
}

/// A function of the catalogue that a name mentions.
struct Mention {
    function: &'static str,
    /// Whether the function is followed by C's `f` for `float`, as in `expf`.
    has_float_suffix: bool,
    is_everyday_word: bool,
}

/// The first catalogue function that a name mentions. If `arguments` is given, in the form of [`Prototype::arguments`],
/// only a function with those argument types counts.
fn first_mention(name: &str, arguments: Option<&str>) -> Option<Mention> {
    let takes_them =
        |listing: &Listing| arguments.is_none_or(|kinds| listing.arguments.replace(['y', 'z'], "x") == kinds);
    let find = |word: &str| {
        let listing = Function::listings().filter(takes_them).find(|listing| listing.names.contains(&word))?;
        Some(listing.names[0])
    };
    let words = words_of(name);
    // Two words may be one name, as in `gelu_tanh`, or in `inv_sqrt` for `rsqrt`. They are tried first.
    let pairs =
        words.windows(2).flat_map(|pair| [pair.join("_"), pair.concat().replace("inverse", "r").replace("inv", "r")]);
    let singles = words.iter().flat_map(|word| [word.clone(), word.trim_start_matches("fast").into()]);
    pairs.chain(singles).find_map(|word| match find(&word) {
        Some(function) => {
            Some(Mention { function, has_float_suffix: false, is_everyday_word: is_listed(EVERYDAY_WORDS, &word) })
        }
        None => {
            let function = find(word.strip_suffix('f')?)?;
            Some(Mention { function, has_float_suffix: true, is_everyday_word: false })
        }
    })
}

/// The one function that a name mentions. A name with two, such as `log1p_exp`, may compute neither.
fn only_mention(name: &str, arguments: Option<&str>) -> Option<Mention> {
    let first = first_mention(name, arguments)?;
    let by_word: Vec<&str> =
        words_of(name).iter().filter_map(|word| Some(first_mention(word, None)?.function)).collect();
    // If `first` is not in `by_word`, it came from a pair such as `gelu_tanh`, whose words are not two functions.
    let has_two = by_word.contains(&first.function) && by_word.iter().any(|&other| other != first.function);
    (!has_two).then_some(first)
}

/// What to write for one function.
pub(super) enum Choice {
    /// A standard C function, whose name gives its format. It gets an entry for each output: two for `sincos`.
    Standard(Vec<&'static str>),
    /// It gets an entry.
    Entry(Guess),
    /// It gets a commented-out entry, for the user to finish.
    Comment(Guess),
    Nothing,
}

/// What a function seems to be.
pub(super) struct Guess {
    /// None if its name does not say.
    pub function: Option<&'static str>,
    /// None if neither a prototype nor the name gives the format.
    pub format: Option<Format>,
}

pub(super) fn choose_in_source(name: &str, prototype: &Prototype) -> Choice {
    let function = only_mention(name, Some(&prototype.arguments)).map(|mention| mention.function);
    let guess = Guess { function, format: Some(prototype.format) };
    if function.is_some() { Choice::Entry(guess) } else { Choice::Comment(guess) }
}

/// What to write for a library's function. A symbol has no types, so it gets a live entry only if its name leaves
/// little doubt, or the user asked for it.
pub(super) fn choose_in_library(target: &str, name: &str, is_c_library: bool, is_asked_for: bool) -> Choice {
    if Named::is_ruled_out(name) {
        return Choice::Nothing;
    }
    if let Some(named) = lastbit_targets::named(target).filter(|named| named.is_standard && !is_listed(NOT_IN_C, name))
    {
        return Choice::Standard(named.functions);
    }
    let words = words_of(name);
    let has_any = |list: &str| words.iter().any(|word| is_listed(list, word));
    let is_mangled = name.starts_with("_Z");
    if is_c_library || is_mangled || has_any(NON_FLOAT_WORDS) {
        return Choice::Nothing;
    }
    let Some(mention) = only_mention(name, None) else { return Choice::Nothing };
    let format = match (has_any("f64 double"), mention.has_float_suffix || has_any("f32 float")) {
        (true, false) => Some(Format::F64),
        (false, true) => Some(Format::F32),
        _ => None,
    };
    let guess = Guess { function: Some(mention.function), format };
    let speaks_of_floats = has_any(FLOAT_WORDS) || words.iter().any(|word| word.starts_with("fast"));
    if is_asked_for || speaks_of_floats || !mention.is_everyday_word {
        Choice::Entry(guess)
    } else {
        Choice::Comment(guess)
    }
}
