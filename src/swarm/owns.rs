//! Whether two `owns` entries could name the same file. In doubt, they do.

const WILD: [char; 4] = ['*', '?', '[', '{'];

pub fn overlap(a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(|pattern| crate::model::as_glob(pattern).to_lowercase());
    // A path owns everything under it, so only the parts that both have can tell them apart.
    parts(&a).zip(parts(&b)).take_while(|(a, b)| !spans_folders(a) && !spans_folders(b)).all(|(a, b)| may_match(a, b))
}

fn parts(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|part| !part.is_empty() && *part != ".")
}

fn spans_folders(part: &str) -> bool {
    part.contains("**") || (part.contains('{') && !part.contains('}'))
}

fn may_match(a: &str, b: &str) -> bool {
    match (ends(a), ends(b)) {
        (None, None) => a == b,
        (Some(_), None) => matches(a, b),
        (None, Some(_)) => matches(b, a),
        (Some((a_head, a_tail)), Some((b_head, b_tail))) => {
            (a_head.starts_with(b_head) || b_head.starts_with(a_head))
                && (a_tail.ends_with(b_tail) || b_tail.ends_with(a_tail))
        }
    }
}

/// The literal text before the first wildcard and after the last.
fn ends(part: &str) -> Option<(&str, &str)> {
    let first = part.find(WILD)?;
    let last = part.rfind(['*', '?', ']', '}']).unwrap_or(part.len() - 1);
    Some((&part[..first], &part[last + 1..]))
}

fn matches(pattern: &str, name: &str) -> bool {
    ends(pattern).is_some_and(|(head, tail)| name.starts_with(head) && name.ends_with(tail))
}

#[cfg(test)]
mod tests {
    use super::overlap;

    #[test]
    fn paths_overlap_when_one_could_hold_the_other() {
        let cases = [
            ("src/", "src/a.rs", true),
            ("./src", "src/", true),
            (".", "docs", true),
            ("src/a", "src/ab", false),
            ("*.css", "src/app.css", true),
            ("Src/", "src/a", true),
            ("src/*.rs", "src/a.rs", true),
            ("src/*.rs", "src/a.ts", false),
            ("src/*.rs", "src/*.ts", false),
            ("src/a*", "src/*.ts", true),
            ("src/*/a.rs", "src/x/b.rs", false),
            ("**/*.rs", "docs/", true),
            ("src/**", "docs/**", false),
            ("{src/a,docs/b}", "docs/b", true),
            ("app/[id]/", "app/[id]/page.tsx", true),
        ];
        for (a, b, expected) in cases {
            assert_eq!((overlap(a, b), overlap(b, a)), (expected, expected), "{a} and {b}");
        }
    }
}
