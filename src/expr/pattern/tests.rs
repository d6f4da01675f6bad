use super::*;

fn random_pattern(random: &mut fastrand::Rng, depth: u32) -> String {
    let atoms =
        ["a", "b", "ab", " ", ".", "[^ ]", r"\w", r"\d", "[ac1]", "^", "$", r"\b", "(?m:^)"];
    let escaped = ["(?:[^ ]| .)", "(?:b.|[a ])", "(?:b.|[ab])", "(?:[ab]|(b) )"];
    let repeats = ["", "", "", "*", "+", "?", "*?", "+?", "??", "{2}", "{1,3}"];
    let item = |_| {
        let atom = match random.u32(..8) {
            0 | 1 if depth > 0 => format!("({})", random_pattern(random, depth - 1)),
            2 if depth > 0 => {
                let [a, b] = [(); 2].map(|()| random_pattern(random, depth - 1));
                format!("(?:{a}|{b})")
            }
            3 if random.bool() => random.choice(escaped).unwrap().into(),
            _ => random.choice(atoms).unwrap().into(),
        };
        atom + random.choice(repeats).unwrap()
    };
    (0..depth + 1).map(item).collect()
}

fn all_groups(pattern: &mut Pattern, text: Span) -> Vec<Vec<Range<usize>>> {
    let mut found = Vec::new();
    pattern.each_match(text, |pattern| {
        found.push((0..pattern.group_names().len()).map(|n| pattern.group(n)).collect());
        true
    });
    found
}

fn check_by_characters(ours: &mut Pattern, theirs: &regex::Regex, text: &str) {
    let range = |group: Option<regex::Match>| group.map_or(0..0, |x| x.range());
    let all = theirs.captures_iter(text);
    let expected: Vec<Vec<_>> = all.map(|x| x.iter().map(range).collect()).collect();
    assert_eq!(all_groups(ours, text.as_bytes().into()), expected, "{theirs} in {text}");
    assert_eq!(ours.is_match(text.as_bytes().into()), !expected.is_empty(), "{theirs} in {text}");
}

#[test]
fn a_lazy_run_goes_on_past_its_first_reach() {
    let sources = ["^(.*?)x(.)", "ab(.+?)x", "^([^x]+?)(x)", "^(.{3,}?)x", "^(.{1,600}?)x"];
    for (source, filler) in itertools::iproduct!(sources, ["c", "\u{e9}"]) {
        let (mut ours, theirs) = (Pattern::from_str(source).unwrap(), Regex::new(source).unwrap());
        for len in (250..262).chain(506..520).chain([900]) {
            let text = format!("ab{}xyx", filler.repeat(len));
            let all = theirs.captures_iter(text.as_bytes());
            let expected: Vec<Vec<_>> =
                all.map(|x| x.iter().flatten().map(|x| x.range()).collect()).collect();
            assert_eq!(all_groups(&mut ours, text.as_bytes().into()), expected, "{source}");
        }
    }
}

#[test]
fn bytes_at_fixed_distances_are_found_anywhere_in_a_line() {
    for source in [r"(\d{2})-(\d{2}):", r"\b.{34}:", r"\d-"] {
        let mut ours = Pattern::from_str(source).unwrap();
        let theirs = regex::Regex::new(source).unwrap();
        for len in 0..100 {
            let text = format!("{}12-34:5-", "x-1 :".repeat(20).split_at(len).0);
            check_by_characters(&mut ours, &theirs, &text);
            check_by_characters(&mut ours, &theirs, &text[..text.len() - 3]);
        }
    }
}

#[test]
fn a_long_list_keeps_its_matches_and_their_priority() {
    let mut random = fastrand::Rng::with_seed(7);
    let steps =
        ["a", "b", "K", "\u{e9}", "1", "12", "[ab]", "b?", ".", r"\b", "(?-i:A)", "(?:a|ab)"];
    for round in 0..21 {
        let steps = &steps[..6 + round % 7];
        let word = |_| (0..random.usize(2..11)).map(|_| *random.choice(steps).unwrap()).collect();
        let words: Vec<String> = (0..90).map(word).collect();
        let source = format!("(?i)(1)?({}){}", words.join("|"), ["", "$", "+b"][round % 3]);
        assert!(trie::factored(&source, true).is_some());
        let (mut ours, theirs) =
            (Pattern::from_str(&source).unwrap(), regex::Regex::new(&source).unwrap());
        for letters in [6, 6, 6, 8, 8, 8] {
            let letters = &['a', 'A', 'b', 'k', '1', '2', '\u{c9}', '\u{212a}'][..letters];
            let text: String = (0..200).map(|_| *random.choice(letters).unwrap()).collect();
            check_by_characters(&mut ours, &theirs, &text);
        }
    }
}

#[test]
fn a_long_list_leaves_the_rest_of_its_pattern_alone() {
    let words: String = (0..70).map(|n| format!("|w{n}")).collect();
    for (start, text, last) in [
        (r"(?:\d{2})?(x", &b"x"[..], 1),
        ("(?:1+)?(x", b"x", 1),
        ("(a){0}(x", b"x", 2),
        ("(x.|caf\u{e9}|caf\u{e8}", b"x\xff", 1),
    ] {
        let mut pattern = Pattern::from_str(&format!("(?i){start}{words})")).unwrap();
        assert_eq!(all_groups(&mut pattern, text.into())[0][last], 0..text.len(), "{start}");
    }
}

#[test]
fn words_are_bounded_by_characters() {
    let mut random = fastrand::Rng::with_seed(8);
    let letters = ['a', 'B', '1', ' ', '\n', '\u{e9}', '\u{2019}', '\u{436}'];
    for source in [r"\b\w+\b", r"(?u)\b\w\w+\b", r"\b\d{2}\b", r"\b(a|\xe9)B\b", r"(?m)^a.$"] {
        let mut ours = Pattern::from_str(source).unwrap();
        let theirs = regex::Regex::new(source).unwrap();
        for len in (0..60).chain([3000]) {
            let text: String = (0..len).map(|_| *random.choice(&letters).unwrap()).collect();
            check_by_characters(&mut ours, &theirs, &text);
        }
    }
}

#[test]
fn marks_bound_words_as_they_do_for_the_library() {
    let mut random = fastrand::Rng::with_seed(10);
    let letters = ['a', 'k', '1', ' ', '\u{2019}', '\u{2014}', '\u{1f600}', '\u{a0}', '\u{212a}'];
    let bodies = [
        r"\w{1,2}",
        "(?i)k+",
        r"a\s",
        "a.",
        r"a\S",
        "[^a]",
        "a*",
        r"(?u:.)a",
        r"\u{2019}",
        r"\d|a",
    ];
    for (body, (start, end)) in
        bodies.into_iter().cartesian_product([(r"\b", r"\b"), (r"\B", ""), (r"\<", r"\>")])
    {
        let source = format!("{start}({body}){end}");
        let (mut ours, theirs) =
            (Pattern::from_str(&source).unwrap(), regex::Regex::new(&source).unwrap());
        for len in 0..60 {
            let letters = &letters[..7 + len % 3];
            let text: String = (0..len).map(|_| *random.choice(letters).unwrap()).collect();
            check_by_characters(&mut ours, &theirs, &text);
        }
    }
}

#[test]
fn patterns_that_need_unicode_match_ascii_alike() {
    let mut random = fastrand::Rng::with_seed(9);
    for round in 0..150 {
        let source = random_pattern(&mut random, round % 3).replace("[ac1]", r"\p{L}") + r"\p{N}?";
        let (mut ours, theirs) =
            (Pattern::from_str(&source).unwrap(), regex::Regex::new(&source).unwrap());
        for len in [0, 2, 5, 13, 40] {
            let text: String =
                (0..len).map(|_| random.choice(['a', 'b', ' ', '1']).unwrap()).collect();
            check_by_characters(&mut ours, &theirs, &text);
        }
    }
}

#[test]
fn wide_text_is_matched_by_characters() {
    let mut random = fastrand::Rng::with_seed(6);
    for round in 0..400 {
        let source = random_pattern(&mut random, round % 3).replace("ab", "a\u{e9}");
        let (mut ours, theirs) =
            (Pattern::from_str(&source).unwrap(), regex::Regex::new(&source).unwrap());
        for len in [1, 2, 3, 5, 8, 13, 40, 300] {
            let alphabet = &['\u{e9}', 'a', ' ', '\u{2014}', '\u{663}', 'b', '\u{1d400}']
                [..random.usize(1..=7)];
            let text: String = (0..len).map(|_| *random.choice(alphabet).unwrap()).collect();
            check_by_characters(&mut ours, &theirs, &text);
        }
    }
}

#[test]
fn matches_and_groups_are_those_of_the_regex_library() {
    let mut random = fastrand::Rng::with_seed(5);
    for round in 0..600 {
        let anchor = ["", "^"][round % 2];
        let source = anchor.to_owned() + &random_pattern(&mut random, round as u32 % 3);
        let (mut ours, theirs) =
            (Pattern::from_str(&source).unwrap(), Regex::new(&source).unwrap());
        for len in [0, 1, 2, 3, 5, 5, 8, 8, 13, 40, 300] {
            let alphabet = &b"ab 1c"[..random.usize(1..=5)];
            let memory: Vec<u8> = (0..len + 9).map(|_| *random.choice(alphabet).unwrap()).collect();
            let text = Span::within(&memory, 0..len);
            let found = all_groups(&mut ours, text);
            let range = |group: Option<regex::bytes::Match>| group.map_or(0..0, |x| x.range());
            let all = theirs.captures_iter(text.bytes());
            let expected: Vec<Vec<_>> = all.map(|x| x.iter().map(range).collect()).collect();
            assert_eq!(found, expected, "{source} in {:?}", str::from_utf8(text.bytes()));
            let (ranges, mut flags) = ([0..len, len..len + 4, len + 5..len + 9], [false; 3]);
            ours.flag_matches(Texts::new(&memory, &ranges), true, &mut flags);
            assert_eq!(flags, ranges.map(|range| theirs.is_match(&memory[range])), "{source}");
        }
    }
}
