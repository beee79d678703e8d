//! Finds ports and parameters by the names that people give for them.

/// The one of `names` that is most like `unknown`.
pub fn nearest(unknown: &str, names: impl Iterator<Item = String>) -> Option<String> {
    // The cost grows with both lengths.
    let unknown = &unknown[..unknown.floor_char_boundary(200)];
    // One who leaves out the reactors around a name has come near too.
    names.min_by_key(|name| {
        let ends = name.match_indices('.').map(|(at, _)| &name[at + 1..]);
        let whole = strsim::osa_distance(unknown, name);
        (ends.map(|end| strsim::osa_distance(unknown, end)).fold(whole, usize::min), whole)
    })
}

/// `*` stands for any text, and a pattern may leave out any of a name's indices.
pub fn matches(pattern: &str, name: &str) -> bool {
    let name = name.as_bytes();
    // The places in the name up to which the pattern so far fits.
    let mut fits = vec![false; name.len() + 1];
    fits[0] = true;
    for byte in pattern.bytes() {
        let Some(first) = fits.iter().position(|&it| it) else { return false };
        if byte == b'*' {
            fits[first..].fill(true);
            continue;
        }
        for at in (0..name.len()).rev() {
            fits[at + 1] = fits[at] && name[at] == byte;
        }
        fits[0] = false;
        let mut is_skipping = false;
        for (at, &own) in name.iter().enumerate() {
            match own {
                b'[' => is_skipping = fits[at],
                b']' => fits[at + 1] |= is_skipping,
                _ => {}
            }
        }
    }
    fits[name.len()]
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn a_pattern_fits_whole_names_with_or_without_their_indices() {
        let name = "arms[12].joint.angle[3]";
        let fitting = "* ** arms.joint.angle arms[12].joint.angle arms.joint.angle[3] arms.* *.angle \
                       arms[*].*[3] a*s[1*e *joint* arms[12].joint.angle[3]*";
        fitting.split(' ').for_each(|it| assert!(matches(it, name), "{it}"));
        let others = " arms angle arms.joint arms[1].* arms[2].* *.angle[2] *.joint arms.*x \
                      arms12.joint.angle arms].joint.angle Arms.* arms[12].joint.angle[3].x";
        others.split(' ').for_each(|it| assert!(!matches(it, name), "{it}"));
        assert!(!matches(&("*a".repeat(1000) + "b"), &"a".repeat(2000)));
    }
}
