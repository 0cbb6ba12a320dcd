//! Names in frames: demangled, and cut down to what tells them apart.

const LONGEST_SYMBOL: usize = 8192;

/// What compilers put after a dot in the name of a piece or a copy of a function.
const CLONE_MARKS: &[&str] = &[
    "_omp_fn",
    "cold",
    "constprop",
    "isra",
    "llvm",
    "localalias",
    "lto_priv",
    "omp_outlined",
    "part",
];

/// The readable form of a C++ or Rust symbol, or `None` where it is not mangled.
pub(crate) fn demangle(symbol: &str) -> Option<String> {
    // macOS adds an underscore.
    let symbol = symbol
        .strip_prefix('_')
        .filter(|rest| rest.starts_with("_Z"))
        .unwrap_or(symbol);
    if symbol.len() > LONGEST_SYMBOL || !(symbol.starts_with("_Z") || symbol.starts_with("_R")) {
        return None;
    }
    let is_rust = symbol.starts_with("_R")
        || symbol
            .rsplit_once("17h")
            .is_some_and(|(_, hash)| hash.find('E') == Some(16));
    if is_rust && let Ok(name) = rustc_demangle::try_demangle(symbol) {
        return Some(format!("{name:#}"));
    }
    let unversioned = symbol.split('@').next().unwrap_or(symbol);
    cpp_demangle::Symbol::new(unversioned).ok()?.demangle().ok()
}

/// The name without the hashes in Rust's full backtraces: `::h0123…` and `std[0123…]`.
pub(super) fn without_rust_hashes(name: &str) -> String {
    let is_hash = |hash: &str| {
        (13..=16).contains(&hash.len()) && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
    };
    let path = name
        .rsplit_once("::h")
        .filter(|(_, hash)| is_hash(hash))
        .map_or(name, |(path, _)| path);
    let mut parts = path.split('[');
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match part.split_once(']').filter(|(hash, _)| is_hash(hash)) {
            Some((_, rest)) => plain.push_str(rest),
            None => plain.extend(["[", part]),
        }
    }
    plain
}

/// A function's qualified name without return type, template arguments, parameters or clone suffix.
pub(crate) fn bare_name(function: &str) -> String {
    // Python's `<module>`, Rust's `<T as Trait>::f` and Go's `pkg.(*T).f` have nothing to lose.
    let is_julias = matches!(function, "top-level scope" | "macro expansion");
    if is_julias || function.starts_with('<') || function.contains(".(") {
        return function.to_owned();
    }
    let function = function.replace("(anonymous namespace)::", "");
    let (mut name, mut depth, mut rest) = (String::new(), 0usize, function.as_str());
    while let Some(character) = rest.chars().next() {
        let mut length = character.len_utf8();
        if depth == 0 && ends_in_operator_keyword(&name) && !is_in_identifier(character) {
            length = operator_length(rest);
            name.push_str(&rest[..length].replace(' ', "\u{a0}"));
        } else if matches!(character, '<' | '(' | '[') {
            depth += 1;
        } else if matches!(character, '>' | ')' | ']') {
            depth = depth.saturating_sub(1);
        } else if depth == 0 {
            name.push(character);
        }
        rest = &rest[length..];
    }
    let name = name.replace(" const::", "::");
    let is_qualifier =
        |word: &&str| matches!(*word, "" | "const" | "volatile" | "&" | "&&" | "noexcept");
    let last = name
        .split(' ')
        .rfind(|word| !is_qualifier(word))
        .unwrap_or(&function);
    let version = last.find('@').filter(|&at| at > 0);
    without_clone_mark(&last[..version.unwrap_or(last.len())])
        .trim_start_matches(['*', '&'])
        .replace('\u{a0}', " ")
}

pub(crate) fn without_clone_mark(function: &str) -> &str {
    let is_mark = |rest: &str| {
        let word = rest.split('.').next().unwrap_or(rest);
        CLONE_MARKS.contains(&word) || word.parse::<u32>().is_ok()
    };
    let mut dots = function.match_indices('.').map(|(dot, _)| dot);
    let end = dots.find(|&dot| dot > 0 && is_mark(&function[dot + 1..]));
    &function[..end.unwrap_or(function.len())]
}

fn is_in_identifier(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn ends_in_operator_keyword(name: &str) -> bool {
    name.strip_suffix("operator")
        .is_some_and(|before| !before.ends_with(is_in_identifier))
}

fn operator_length(text: &str) -> usize {
    let symbols = text
        .find(|character| !"+-*/%^&|~!=<>,".contains(character))
        .unwrap_or(text.len());
    match text.as_bytes() {
        [b'(', b')', ..] | [b'[', b']', ..] => 2,
        _ if symbols > 0 => symbols,
        _ => text.chars().next().map_or(0, char::len_utf8),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bare_names() {
        for (function, bare) in [
            (
                "void hydro::Mesh<double>::flux<int>(int) const",
                "hydro::Mesh::flux",
            ),
            (
                "std::ostream& operator<< <char>(std::ostream&, char)",
                "operator<<",
            ),
            ("Grid::operator()(int) const", "Grid::operator()"),
            ("operator new(unsigned long)", "operator new"),
            (
                "(anonymous namespace)::step[abi:cxx11](int) [clone .cold]",
                "step",
            ),
            ("relax.constprop.0", "relax"),
            ("apply_operator(double const*, int)", "apply_operator"),
            ("linear_operator<double>::apply()", "linear_operator::apply"),
            ("main.partition", "main.partition"),
            ("memcpy@@GLIBC_2.14", "memcpy"),
            ("<module>", "<module>"),
            ("main.(*Grid).Fill", "main.(*Grid).Fill"),
        ] {
            let found = bare_name(function);
            assert_eq!(found, bare, "{function}");
        }
    }

    #[test]
    fn only_mangled_names_are_demangled() {
        assert_eq!(
            demangle("_ZN4Grid4fillEi").as_deref(),
            Some("Grid::fill(int)")
        );
        assert_eq!(
            demangle("_ZN4demo4fill17h0123456789abcdefE").as_deref(),
            Some("demo::fill")
        );
        assert_eq!(demangle("f"), None);
    }
}
