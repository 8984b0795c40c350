//! Text that names options without choosing how they are spelled.

use serde::{Deserialize, Serialize};
use std::fmt::Display;

/// How a front end writes an option.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Spelling {
    /// `--out-format f16`
    Command,
    /// `out_format="f16"`
    Python,
    /// `out-format = "f16"`, as in `lastbit.toml`
    Suite,
    /// `.out_format("f16")`
    #[default]
    Rust,
}

impl Spelling {
    /// An option by its name on the command line, with a value to give it if there is one.
    pub fn option(self, name: &str, value: Option<&str>) -> String {
        let identifier = name.replace('-', "_");
        let literal = |value: &str| match value.parse::<f64>() {
            Ok(number) if number.is_finite() => value.to_owned(),
            _ => format!("{value:?}"),
        };
        match (self, value) {
            (Spelling::Command, None) if name == "output" => "-o".into(),
            (Spelling::Command, None) => format!("--{name}"),
            (Spelling::Command, Some(value)) if value.contains([' ', '(', ';', '*']) || value == "..." => {
                format!("{} '{}'", self.option(name, None), value.replace('\'', r"'\''"))
            }
            (Spelling::Command, Some(value)) => format!("{} {value}", self.option(name, None)),
            (Spelling::Python, _) => {
                let underscore = if ["from", "raise"].contains(&name) { "_" } else { "" };
                format!("{identifier}{underscore}={}", value.map(literal).unwrap_or_default())
            }
            (Spelling::Suite, None) => format!("`{name}`"),
            (Spelling::Suite, Some(value)) => format!("`{name} = {}`", literal(value)),
            (Spelling::Rust, None) => format!("`{identifier}`"),
            (Spelling::Rust, Some(value)) => format!("`.{identifier}({})`", literal(value)),
        }
    }
}

/// A sentence that may name options. Plain text converts into one, and [`message!`](crate::message) writes the rest.
///
/// It is held as a template, in which an option is `<name>` or `<name value>`, and a backslash keeps the next
/// character as text. Everything that a user wrote is escaped so, and can never be taken for an option.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Message(String);

/// Writes a [`Message`] as `format!` would, but only with `{}`. In the literal, `<name>` or `<name value>` is an option.
///
/// ```
/// use lastbit_error::{Spelling, message};
///
/// let message = message!("{} holds bits; add <format {}>", "<a>.bin", "f16");
/// assert_eq!(message.spelled(Spelling::Command), "<a>.bin holds bits; add --format f16");
/// assert_eq!(message.spelled(Spelling::Python), "<a>.bin holds bits; add format=\"f16\"");
/// ```
#[macro_export]
macro_rules! message {
    ($template:literal $(, $argument:expr)* $(,)?) => {{
        #[allow(unused_imports)]
        use $crate::Embed as _;
        // Through `concat!`, the literal cannot capture a variable, which would go in unescaped.
        $crate::Message::from_template(format!(concat!($template) $(, $argument.embedded())*))
    }};
}

/// What can be set into a message: another message, or anything that displays.
pub trait Embed {
    /// Its part of a template.
    fn embedded(&self) -> String;
}

impl<T: Display + ?Sized> Embed for T {
    fn embedded(&self) -> String {
        self.to_string().replace('\\', r"\\").replace('<', r"\<").replace('>', r"\>")
    }
}

impl Embed for Message {
    fn embedded(&self) -> String {
        self.0.clone()
    }
}

impl From<String> for Message {
    fn from(text: String) -> Message {
        Message(text.embedded())
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Message {
        Message(text.embedded())
    }
}

impl Message {
    #[doc(hidden)]
    pub fn from_template(template: String) -> Message {
        Message(template)
    }

    /// The text, with each option as that front end writes it.
    pub fn spelled(&self, spelling: Spelling) -> String {
        let mut text = String::new();
        // The option that has been opened, as far as it has been read.
        let mut option: Option<String> = None;
        let mut characters = self.0.chars().peekable();
        while let Some(character) = characters.next() {
            match character {
                '\\' => option.as_mut().unwrap_or(&mut text).extend(characters.next()),
                '<' if option.is_none() && characters.peek().is_some_and(char::is_ascii_lowercase) => {
                    option = Some(String::new());
                }
                '>' if option.is_some() => {
                    let option = option.take().unwrap_or_default();
                    let (name, value) = option.split_once(' ').unzip();
                    text += &spelling.option(name.unwrap_or(&option), value);
                }
                _ => option.as_mut().unwrap_or(&mut text).push(character),
            }
        }
        text + &option.map(|unclosed| format!("<{unclosed}")).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_front_end_spells_options_its_own_way() {
        let message = message!("drop <out-format>, or add <from f16> and <threads {}> if x < 1", 1);
        let spellings = [
            (Spelling::Command, "drop --out-format, or add --from f16 and --threads 1 if x < 1"),
            (Spelling::Python, "drop out_format=, or add from_=\"f16\" and threads=1 if x < 1"),
            (Spelling::Suite, "drop `out-format`, or add `from = \"f16\"` and `threads = 1` if x < 1"),
            (Spelling::Rust, "drop `out_format`, or add `.from(\"f16\")` and `.threads(1)` if x < 1"),
        ];
        for (spelling, text) in spellings {
            assert_eq!(message.spelled(spelling), text);
        }
    }

    #[test]
    fn a_users_text_stays_text_however_deeply_it_is_set_in() {
        let typed = r"#include <math.h> \<x\> a\";
        let outer = message!("{}; see <timeout>", message!("{}", Message::from(typed)));
        assert_eq!(outer.spelled(Spelling::Command), format!("{typed}; see --timeout"));
        assert_eq!(message!("<call {}>", "a->b").spelled(Spelling::Python), "call=\"a->b\"");
    }
}
