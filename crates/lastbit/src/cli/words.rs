//! Commands as a shell would read them.

pub(super) fn quoted(word: &str) -> String {
    match word.chars().all(|c| c.is_ascii_alphanumeric() || "_-=+.,:/@".contains(c)) && !word.is_empty() {
        true => word.into(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}

pub(super) fn command_line(args: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    args.into_iter().fold("lastbit".into(), |line, word| line + " " + &quoted(word.as_ref()))
}

/// Leaves out `--json`, and these options with their values.
pub(super) fn without(options: &[&str], args: impl IntoIterator<Item = String>) -> Vec<String> {
    let (mut args, mut kept) = (args.into_iter(), Vec::new());
    while let Some(arg) = args.next() {
        match arg.split_once('=') {
            _ if options.contains(&arg.as_str()) => _ = args.next(),
            Some((option, _)) if options.contains(&option) => {}
            _ if arg == "--json" => {}
            _ => kept.push(arg),
        }
    }
    kept
}
