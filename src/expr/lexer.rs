//! Cuts an expression into tokens.

use super::Pattern;
use super::syntax::{Form, Infix, Mistake, Operator, Place, Relation, mistake};
use crate::record::{Number, starts_with_date};

#[derive(Debug)]
pub enum Token {
    Value(Form),
    Name(String),
    Infix(Infix),
    Not,
    Open,
    Close,
    Comma,
    End,
}

/// A symbol comes before any that it starts with.
const OPERATORS: [(&str, Infix); 15] = [
    ("||", Infix::Or),
    ("&&", Infix::And),
    ("==", Infix::Compare(Relation::EQUAL)),
    ("!=", Infix::Compare(Relation::UNEQUAL)),
    ("<=", Infix::Compare(Relation::AT_MOST)),
    (">=", Infix::Compare(Relation::AT_LEAST)),
    ("<", Infix::Compare(Relation::LESS)),
    (">", Infix::Compare(Relation::GREATER)),
    ("~", Infix::Matches { wanted: true }),
    ("!~", Infix::Matches { wanted: false }),
    ("+", Infix::Arithmetic(Operator::Add)),
    ("-", Infix::Arithmetic(Operator::Subtract)),
    ("*", Infix::Arithmetic(Operator::Multiply)),
    ("/", Infix::Arithmetic(Operator::Divide)),
    ("%", Infix::Arithmetic(Operator::Remainder)),
];

/// Those of other languages, with the cure.
const FOREIGN: [(&str, &str); 5] = [
    ("<>", "write !="),
    ("=~", "to match a pattern, write ~"),
    ("^", POWER),
    ("**", POWER),
    ("?", "to choose, write if(test, a, b)"),
];
const POWER: &str = "for a power, write pow(x, y)";

fn leading_word(text: &str) -> &str {
    let end = text.find(|c: char| !c.is_alphanumeric() && c != '_');
    &text[..end.unwrap_or(text.len())]
}

pub fn is_name(text: &str) -> bool {
    leading_word(text) == text && text.starts_with(|c: char| !c.is_ascii_digit()) && text != "in"
}

/// The tokens of `source`, the last being [`Token::End`].
pub fn tokens(source: &str) -> Result<Vec<(Token, Place)>, Mistake> {
    let mut tokens = Vec::new();
    let mut rest = source.trim_start();
    while let Some(first) = rest.chars().next() {
        let start = source.len() - rest.len();
        let follows_value =
            matches!(tokens.last(), Some((Token::Value(_) | Token::Name(_) | Token::Close, _)));
        let (token, len) = token(rest, first, follows_value)
            .map_err(|message| mistake(&(start..start + first.len_utf8()), message))?;
        tokens.push((token, start..start + len));
        rest = rest[len..].trim_start();
    }
    tokens.push((Token::End, source.len()..source.len()));
    Ok(tokens)
}

/// A token and its length, or what is wrong with it.
type Lexed = Result<(Token, usize), String>;

fn token(text: &str, first: char, follows_value: bool) -> Lexed {
    if first == '/' && !follows_value {
        return pattern(text);
    }
    if let Some((_, cure)) = FOREIGN.iter().find(|(symbol, _)| text.starts_with(symbol)) {
        return Err((*cure).into());
    }
    if let Some((symbol, infix)) = OPERATORS.iter().find(|(sign, _)| text.starts_with(sign)) {
        return Ok((Token::Infix(*infix), symbol.len()));
    }
    match first {
        '!' => Ok((Token::Not, 1)),
        '(' => Ok((Token::Open, 1)),
        ')' => Ok((Token::Close, 1)),
        ',' => Ok((Token::Comma, 1)),
        '$' => field(&text[1..]),
        '"' | '\'' => quoted(text, first),
        '0'..='9' if starts_with_date(text.as_bytes()) => {
            Err(r#"a date needs quotes, as in $1 < "2024-06-30"; for arithmetic, add spaces"#
                .into())
        }
        '0'..='9' | '.' => number(text),
        '=' | '&' | '|' => Err(format!("write {first}{first}")),
        '\u{201c}' | '\u{201d}' | '\u{2018}' | '\u{2019}' => Err("use straight quotes".into()),
        _ => match leading_word(text) {
            "" => Err(format!("{first:?} has no meaning here")),
            "in" => Ok((Token::Infix(Infix::In), 2)),
            name => Ok((Token::Name(name.into()), name.len())),
        },
    }
}

fn field(text: &str) -> Lexed {
    let (name, marks) = match text.strip_prefix('{') {
        Some(inner) => (inner.split_once('}').ok_or("this ${ has no }")?.0, 3),
        None => (leading_word(text), 1),
    };
    if name.is_empty() {
        return Err("a field looks like $3, $name or ${long name}".into());
    }
    if marks == 1
        && let Some(rest) = text[name.len()..].strip_prefix('.').map(leading_word)
        && !(rest.is_empty() || name.bytes().all(|byte| byte.is_ascii_digit()))
    {
        return Err(format!("for a name with a point, write ${{{name}.{rest}}}"));
    }
    Ok((Token::Value(Form::Field(name.into())), name.len() + marks))
}

fn number(text: &str) -> Lexed {
    let mut previous = ' ';
    let end = text.find(|c: char| {
        let is_exponent_sign = matches!((previous, c), ('e' | 'E', '+' | '-'));
        previous = c;
        !(c.is_alphanumeric() || c == '.' || c == '_' || is_exponent_sign)
    });
    let text = &text[..end.unwrap_or(text.len())];
    let number = Number::parse(text.as_bytes().into()).map_err(|why| format!("this {why}"))?;
    Ok((Token::Value(Form::Number(number)), text.len()))
}

/// What lies between the mark that opens `text` and the next one, and the length of it all.
fn enclosed(text: &str, mark: char, escape: impl Fn(char, &mut String)) -> Option<(String, usize)> {
    let mut inner = String::new();
    let mut chars = text.char_indices().skip(1);
    loop {
        match chars.next()? {
            (at, c) if c == mark => return Some((inner, at + 1)),
            (_, '\\') => escape(chars.next()?.1, &mut inner),
            (_, c) => inner.push(c),
        }
    }
}

fn quoted(text: &str, quote: char) -> Lexed {
    let escape = |c, inner: &mut String| match c {
        't' => inner.push('\t'),
        'n' => inner.push('\n'),
        'r' => inner.push('\r'),
        '\\' | '"' | '\'' => inner.push(c),
        _ => inner.extend(['\\', c]),
    };
    let (inner, len) = enclosed(text, quote, escape).ok_or("this quote is never closed")?;
    Ok((Token::Value(Form::Text(inner)), len))
}

fn pattern(text: &str) -> Lexed {
    let (mut inner, mut len) = enclosed(text, '/', |c, inner| inner.extend(['\\', c]))
        .ok_or("this pattern has no closing /")?;
    if leading_word(&text[len..]) == "i" {
        inner.insert_str(0, "(?i)");
        len += 1;
    }
    let pattern = inner.parse::<Pattern>()?;
    Ok((Token::Value(Form::Pattern(Box::new(pattern))), len))
}
