//! An expression as it was written, and mistakes in it.

use std::cmp::Ordering;
use std::ops::{Range, RangeInclusive};

use super::Pattern;
use crate::record::{Number, Usage};

/// Bytes of the source.
pub type Place = Range<usize>;

#[derive(Clone, Debug)]
pub struct Syntax {
    pub form: Form,
    pub place: Place,
    pub parts: Vec<Syntax>,
    /// The levels of the tree from here down.
    pub height: usize,
}

impl Syntax {
    /// Whether `test` holds for it or for any part below it.
    pub fn any(&self, test: &dyn Fn(&Syntax) -> bool) -> bool {
        test(self) || self.parts.iter().any(|part| part.any(test))
    }

    /// Whether it says what `other` says, spaces and brackets aside.
    pub fn repeats(&self, other: &Syntax) -> bool {
        let is_alike = match (&self.form, &other.form) {
            (Form::Field(a), Form::Field(b))
            | (Form::Variable(a), Form::Variable(b))
            | (Form::Text(a), Form::Text(b)) => a == b,
            (Form::Number(a), Form::Number(b)) => a == b,
            (Form::Infix(a), Form::Infix(b)) => a == b,
            (Form::Call(a), Form::Call(b)) => a == b,
            (Form::Not, Form::Not) | (Form::Negate, Form::Negate) => true,
            (Form::Pattern(a), Form::Pattern(b)) => a.source() == b.source(),
            _ => false,
        };
        is_alike
            && self.parts.len() == other.parts.len()
            && self.parts.iter().zip(&other.parts).all(|(a, b)| a.repeats(b))
    }
}

#[derive(Clone, Debug)]
pub enum Form {
    Field(String),
    Variable(String),
    Number(Number),
    Text(String),
    Pattern(Box<Pattern>),
    Not,
    Negate,
    Infix(Infix),
    Call(Function),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Infix {
    Or,
    And,
    Compare(Relation),
    Matches { wanted: bool },
    In,
    Arithmetic(Operator),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

/// The orderings that a comparison accepts: less, equal and greater, from the lowest bit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Relation(u8);

impl Relation {
    pub const LESS: Self = Relation(0b001);
    pub const EQUAL: Self = Relation(0b010);
    pub const AT_MOST: Self = Relation(0b011);
    pub const GREATER: Self = Relation(0b100);
    pub const UNEQUAL: Self = Relation(0b101);
    pub const AT_LEAST: Self = Relation(0b110);

    #[inline(always)]
    pub fn accepts(self, ordering: Ordering) -> bool {
        self.0 >> (ordering as i8 + 1) & 1 != 0
    }

    pub fn is_equality(self) -> bool {
        self == self.mirrored()
    }

    /// The same comparison with its sides exchanged.
    pub fn mirrored(self) -> Self {
        Relation(self.0.reverse_bits() >> 5)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Function {
    Num,
    Text,
    If,
    Lower,
    Upper,
    Trim,
    Len,
    Substr,
    Replace,
    Part,
    Concat,
    Md5,
    Abs,
    Round,
    Floor,
    Ceil,
    Min,
    Max,
    Log,
    Log2,
    Log10,
    Exp,
    Sqrt,
    Pow,
    Fixed,
    Time,
    Date,
    File,
    Line,
    Offset,
    Position,
    Tokens,
}

/// Each function's signature, as messages show it, and the number of its arguments.
pub const FUNCTIONS: [(&str, Function, RangeInclusive<usize>); 32] = [
    ("num(x)", Function::Num, 1..=1),
    ("text(x)", Function::Text, 1..=1),
    ("if(test, a, b)", Function::If, 3..=3),
    ("lower(text)", Function::Lower, 1..=1),
    ("upper(text)", Function::Upper, 1..=1),
    ("trim(text)", Function::Trim, 1..=1),
    ("len(text)", Function::Len, 1..=1),
    ("substr(text, start[, length])", Function::Substr, 2..=3),
    ("replace(text, old, new)", Function::Replace, 3..=3),
    ("part(text, separator, n)", Function::Part, 3..=3),
    ("concat(a, ...)", Function::Concat, 1..=usize::MAX),
    ("md5(text)", Function::Md5, 1..=1),
    ("abs(x)", Function::Abs, 1..=1),
    ("round(x[, places])", Function::Round, 1..=2),
    ("floor(x)", Function::Floor, 1..=1),
    ("ceil(x)", Function::Ceil, 1..=1),
    ("min(a, b, ...)", Function::Min, 2..=usize::MAX),
    ("max(a, b, ...)", Function::Max, 2..=usize::MAX),
    ("log(x)", Function::Log, 1..=1),
    ("log2(x)", Function::Log2, 1..=1),
    ("log10(x)", Function::Log10, 1..=1),
    ("exp(x)", Function::Exp, 1..=1),
    ("sqrt(x)", Function::Sqrt, 1..=1),
    ("pow(x, y)", Function::Pow, 2..=2),
    ("fixed(x, places)", Function::Fixed, 2..=2),
    ("time(text, format)", Function::Time, 2..=2),
    ("date(seconds, format)", Function::Date, 2..=2),
    ("file()", Function::File, 0..=0),
    ("line()", Function::Line, 0..=0),
    ("offset()", Function::Offset, 0..=0),
    ("position()", Function::Position, 0..=0),
    ("tokens()", Function::Tokens, 0..=0),
];

#[derive(Debug)]
pub struct Mistake {
    place: Place,
    message: String,
}

pub fn mistake(place: &Place, message: impl ToString) -> Mistake {
    Mistake { place: place.clone(), message: message.to_string() }
}

impl Mistake {
    /// The message, then the source near the mistake with carets under it.
    pub fn shown_in(self, source: &str) -> Usage {
        const MARGIN: usize = 48;
        let Range { start, end } = self.place;
        let first = source.floor_char_boundary(start.saturating_sub(MARGIN));
        let last = source.ceil_char_boundary(start + MARGIN);
        let dots = |is_cut| if is_cut { "..." } else { "" };
        let (opening, closing) = (dots(first > 0), dots(last < source.len()));
        let excerpt = source[first..last].replace(char::is_control, " ");
        let indent = " ".repeat(opening.len() + source[first..start].chars().count());
        let carets = "^".repeat(source[start..end.min(last)].chars().count().max(1));
        Usage(format!("{}\n  {opening}{excerpt}{closing}\n  {indent}{carets}", self.message))
    }
}
