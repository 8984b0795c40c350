//! Keeping a user's text from being read as markup.

/// Text that stays text in XML and HTML, even in an attribute. A character that XML forbids becomes U+FFFD.
pub(crate) fn escaped(text: &str) -> String {
    let escape = |c: char| match c {
        '&' | '<' | '>' | '"' | '\'' => format!("&#{};", u32::from(c)),
        '\n' | '\t' => c.into(),
        _ if c.is_control() || ['\u{fffe}', '\u{ffff}'].contains(&c) => char::REPLACEMENT_CHARACTER.into(),
        _ => c.into(),
    };
    text.chars().map(escape).collect()
}
