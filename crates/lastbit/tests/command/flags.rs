//! Only the command may spell an option as a flag, since Python, Rust and `lastbit.toml` each write it another way.
//! All other code names its options through `message!`.

use crate::Project;
use crate::manual::{root, verbs};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// The command line itself, and the code that writes the shell command which reproduces a result.
const MAY_SPELL_FLAGS: [&str; 2] = ["crates/lastbit/src/cli", "crates/lastbit/src/request/command_line.rs"];

/// The verbs and flags that `--help` lists.
struct Vocabulary {
    verbs: Vec<String>,
    flags: BTreeSet<String>,
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_')
}

impl Vocabulary {
    fn of_the_command() -> Vocabulary {
        let project = Project::new();
        let verbs = verbs(&project);
        let helps: String = verbs.iter().map(|verb| project.run(&format!("{verb} -h")).stdout).collect();
        let option_lines = helps.lines().map(str::trim_start).filter(|line| line.starts_with('-'));
        let flags = option_lines.filter_map(|line| words(line).find(|word| word.starts_with("--"))).map(String::from);
        Vocabulary { verbs, flags: flags.collect() }
    }

    /// A whole shell command, such as `lastbit check --base main`, reads the same in every front end, and may stay.
    fn has_bare_flag(&self, literal: &str) -> bool {
        literal.replace("\\n", "`").split('`').any(|piece| {
            let command = self.verbs.iter().filter_map(|verb| piece.find(&format!("lastbit {verb} "))).min();
            let prose = &piece[..command.unwrap_or(piece.len())];
            // A lone "-o" is an argument for a compiler.
            words(prose).any(|word| self.flags.contains(word) || word == "-o" && literal.contains(' '))
        })
    }

    /// The literals with a bare flag, leaving out unit tests, and attributes such as comments and clap's help.
    fn offences(&self, code: TokenStream) -> Vec<String> {
        let mut found = Vec::new();
        let mut tokens = code.into_iter().peekable();
        while let Some(token) = tokens.next() {
            match token {
                TokenTree::Punct(mark) if mark.as_char() == '#' => {
                    tokens.next_if(|token| token.to_string() == "!");
                    let attribute = tokens.next().map(|token| token.to_string().replace(' ', ""));
                    if attribute.as_deref() == Some("[cfg(test)]") {
                        tokens.find(ends_an_item);
                    }
                }
                TokenTree::Group(group) => found.extend(self.offences(group.stream())),
                TokenTree::Literal(literal) => {
                    found.extend(Some(literal.to_string()).filter(|text| self.has_bare_flag(text)))
                }
                _ => {}
            }
        }
        found
    }
}

fn ends_an_item(token: &TokenTree) -> bool {
    match token {
        TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
        TokenTree::Punct(mark) => mark.as_char() == ';',
        _ => false,
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

fn rust_files(path: PathBuf) -> Vec<PathBuf> {
    if path.is_dir() {
        entries(&path).flat_map(rust_files).collect()
    } else {
        Vec::from_iter(path.extension().is_some_and(|extension| extension == "rs").then_some(path))
    }
}

#[test]
fn a_planted_flag_is_found() {
    let code = r#"
        /// Like --format.
        #[cfg(test)]
        mod tests { const TYPED: &str = "--format"; }
        fn advice() -> Vec<String> {
            run(["cc", "-o", "--version-script"]);
            vec![format!("add --format {f}"), "give -o FILE", "run `lastbit lock --tighten`", "`lastbit lock` or --quick"]
        }"#;
    let expected = [r#""add --format {f}""#, r#""give -o FILE""#, r#""`lastbit lock` or --quick""#];
    assert_eq!(Vocabulary::of_the_command().offences(code.parse().unwrap()), expected);
}

#[test]
fn no_message_below_the_command_line_names_a_flag() {
    let vocabulary = Vocabulary::of_the_command();
    let crates = entries(&root().join("crates")).chain([root().join("python")]);
    let mut files: Vec<PathBuf> = crates.flat_map(|folder| rust_files(folder.join("src"))).collect();
    files.retain(|file| !MAY_SPELL_FLAGS.iter().any(|allowed| file.starts_with(root().join(allowed))));
    assert!(files.len() > 100);
    let mut offences = Vec::new();
    for file in files {
        let literals = vocabulary.offences(std::fs::read_to_string(&file).unwrap().parse().unwrap());
        let name = file.strip_prefix(root()).unwrap().display();
        offences.extend(literals.iter().map(|literal| format!("{name}: {literal}")));
    }
    assert!(offences.is_empty(), "write these with message!, as in <format f16>:\n{}", offences.join("\n"));
}
