//! Gives every part of an expression its type, and every name its meaning.

use bstr::ByteSlice;
use itertools::Itertools;

use super::cases::Cases;
use super::numbers::{NumberNode, NumberOp};
use super::slips::{self, OrderWatch};
use super::syntax::{Form, Function, Infix, Mistake, Operator, Relation, Syntax, mistake};
use super::texts::{TextNode, TextOp};
use super::truths::{TruthNode, TruthOp};
use super::{FieldSet, Needs, Pattern, Scope, fractions};
use crate::format::text::STAND_INS;
use crate::record::{Number, excerpt, is_meant_as_number, notices, starts_with_date};

/// The height of `24 * 60 * 60`. A bin holds its step twice, so bins must not nest deeply.
const PLAIN_STEP: usize = 3;

pub enum Typed {
    Truth(TruthNode),
    Number(NumberNode),
    Text(TextNode),
    /// Text or a number, whichever its use calls for, as a field is.
    Either(TextNode),
}

impl Typed {
    fn is_numeric(&self) -> bool {
        matches!(self, Typed::Number(_) | Typed::Truth(_))
    }

    pub fn into_text(self) -> TextNode {
        match self {
            Typed::Text(text) | Typed::Either(text) => text,
            Typed::Number(number) => TextNode::from_number(number),
            Typed::Truth(truth) => TextNode::from_number(NumberOp::Truth(truth).into()),
        }
    }
}

pub struct Binder<'a> {
    pub source: &'a str,
    pub whole: &'a Syntax,
    pub scope: Scope<'a>,
    pub needs: &'a mut Needs,
    /// Fields are read from the rows that tokens were cut from.
    pub is_per_line: bool,
}

impl Binder<'_> {
    pub fn truth(&mut self, syntax: &Syntax) -> Result<TruthNode, Mistake> {
        match self.bind(syntax)? {
            Typed::Truth(truth) => Ok(truth),
            _ => Err(mistake(&syntax.place, r#"expected a test, such as $1 > 0 or $1 != """#)),
        }
    }

    pub fn text(&mut self, syntax: &Syntax) -> Result<TextNode, Mistake> {
        self.bind(syntax).map(Typed::into_text)
    }

    pub fn number(&mut self, syntax: &Syntax) -> Result<NumberNode, Mistake> {
        let typed = self.bind(syntax)?;
        self.as_number(typed, syntax)
    }

    pub fn as_number(&self, typed: Typed, syntax: &Syntax) -> Result<NumberNode, Mistake> {
        match typed {
            Typed::Number(number) => Ok(number),
            Typed::Truth(truth) => Ok(NumberOp::Truth(truth).into()),
            Typed::Text(text) if text.constant().is_some_and(starts_with_date) => Err(mistake(
                &syntax.place,
                r#"expected a number; for a date's seconds, write time("2024-06-30", "%F")"#,
            )),
            Typed::Text(ref text)
                if let (Some(value), Form::Variable(name)) = (text.constant(), &syntax.form) =>
            {
                Err(mistake(
                    &syntax.place,
                    format!("expected a number, but {name} is {}", excerpt(value)),
                ))
            }
            Typed::Text(text) if text.constant().is_some() => Err(mistake(
                &syntax.place,
                "expected a number, but this is text; to join texts, write concat(a, b)",
            )),
            _ if is_digest(syntax) => Err(mistake(
                &syntax.place,
                r#"md5 gives hexadecimal text; to keep a tenth, write md5($1) < "1999a""#,
            )),
            Typed::Text(text) | Typed::Either(text) => Ok(text.into_number(self.scope.reader)),
        }
    }

    /// Text that is the same for every record.
    pub fn constant(&mut self, syntax: &Syntax, expected: &str) -> Result<Vec<u8>, Mistake> {
        let text = self.text(syntax)?;
        let constant = text.constant().map(<[u8]>::to_vec);
        constant.ok_or_else(|| mistake(&syntax.place, format!("expected {expected}")))
    }

    pub fn bind(&mut self, syntax: &Syntax) -> Result<Typed, Mistake> {
        if let Some(bound) = self.bind_per_line(syntax) {
            return bound;
        }
        let fail = |message: String| mistake(&syntax.place, message);
        match &syntax.form {
            Form::Field(_)
                if let Some(why) =
                    slips::after_field(self.source, &syntax.place, self.scope.schema) =>
            {
                Err(fail(why))
            }
            Form::Field(name) => self.field(name).map_err(|error| fail(error.to_string())),
            Form::Variable(name) => self.variable(name).map_err(fail),
            Form::Number(number) => Ok(Typed::Number(NumberOp::Constant(number.clone()).into())),
            Form::Text(text) => {
                let spelling = self.spelling(syntax);
                slips::in_text(spelling)
                    .or(slips::in_path(spelling))
                    .into_iter()
                    .for_each(notices::add);
                Ok(Typed::Text(TextNode::literal(text)))
            }
            Form::Pattern(_) => Err(fail("a pattern goes after ~, as in $0 ~ /a/".into())),
            Form::Not => Ok(Typed::Truth(self.truth(&syntax.parts[0])?.negated())),
            Form::Negate => Ok(Typed::Number(self.number(&syntax.parts[0])?.negated())),
            Form::Infix(infix) => self.infix(*infix, &syntax.parts),
            Form::Call(function) => self.call(*function, syntax),
        }
    }

    fn field(&mut self, name: &str) -> anyhow::Result<Typed> {
        if name == "0" {
            self.needs.fields = FieldSet::ALL;
            return Ok(Typed::Either(TextOp::Record.into()));
        }
        let mut field = self.scope.schema.find(name)?;
        self.needs.width = self.needs.width.max(field + 1);
        match self.scope.token_fields.filter(|_| self.is_per_line) {
            Some(tokens) if field >= tokens.end => field -= tokens.len() - 1,
            Some(_) => {}
            None => self.needs.fields.insert(field),
        }
        Ok(Typed::Either(TextOp::Field(field).into()))
    }

    fn variable(&self, name: &str) -> Result<Typed, String> {
        let Some(variable) = self.scope.variables.iter().rfind(|set| set.name == name) else {
            return Err(format!(
                "unknown name: write ${name} for a field or \"{name}\" for text, or add -v {name}=VALUE"
            ));
        };
        let text = TextNode::literal(&variable.value);
        Ok(match Number::parse(variable.value.as_bytes().into()) {
            Ok(number) if number.to_string() == variable.value => {
                Typed::Number(NumberOp::Constant(number).into())
            }
            // A spelling such as 007 may be an identifier.
            Ok(_) => Typed::Either(text),
            Err(_) => Typed::Text(text),
        })
    }

    fn infix(&mut self, infix: Infix, parts: &[Syntax]) -> Result<Typed, Mistake> {
        let truth = match infix {
            Infix::Arithmetic(operator) => {
                return self.arithmetic(operator, parts).map(Typed::Number);
            }
            Infix::And | Infix::Or => {
                self.truth(&parts[0])?.joined(infix == Infix::And, self.truth(&parts[1])?)
            }
            Infix::Compare(relation) => self.comparison(relation, &parts[0], &parts[1])?,
            Infix::Matches { wanted } => TruthOp::Matches {
                text: self.text(&parts[0])?,
                pattern: self.pattern(&parts[1])?.into(),
                wanted,
            }
            .into(),
            Infix::In => self.membership(&parts[0], &parts[1..])?,
        };
        Ok(Typed::Truth(truth))
    }

    fn arithmetic(&mut self, operator: Operator, parts: &[Syntax]) -> Result<NumberNode, Mistake> {
        let left = self.number(&parts[0])?;
        if let (Operator::Subtract, [value, step]) = (operator, &parts[1].parts[..])
            && matches!(parts[1].form, Form::Infix(Infix::Arithmetic(Operator::Remainder)))
            && step.height <= PLAIN_STEP
            && value.repeats(&parts[0])
        {
            return Ok(fractions::bin(left, self.number(step)?));
        }
        Ok(fractions::operate(left, operator, self.number(&parts[1])?))
    }

    fn pattern(&mut self, syntax: &Syntax) -> Result<Pattern, Mistake> {
        if let Form::Pattern(pattern) = &syntax.form {
            return Ok((**pattern).clone());
        }
        let source = match &syntax.form {
            Form::Text(text) => TextNode::literal(text).constant().unwrap_or_default().to_vec(),
            _ => self.constant(syntax, "a pattern, such as /^a/")?,
        };
        (String::from_utf8_lossy(&source).parse()).map_err(|why| mistake(&syntax.place, why))
    }

    fn comparison(
        &mut self,
        relation: Relation,
        left: &Syntax,
        right: &Syntax,
    ) -> Result<TruthNode, Mistake> {
        if let Some(why) = slips::between_texts([&left.form, &right.form], self.scope.schema) {
            return Err(mistake(&left.place, why));
        }
        let (a, b) = (self.bind(left)?, self.bind(right)?);
        for (value, typed) in [(left, &b), (right, &a)] {
            if let (Relation::EQUAL, Typed::Number(number)) = (relation, typed)
                && let Some(number) = number.constant()
                && let Some(test) = self.seeking_missing(value, std::slice::from_ref(number))?
            {
                return Ok(test);
            }
        }
        // In `since == "" || $2 >= since`, an empty value is foreseen.
        if !relation.is_equality() && !self.tests_for_empty(left) && !self.tests_for_empty(right) {
            require_plain_bound(&a, &b, right)?;
            require_plain_bound(&b, &a, left)?;
        }
        let is_numeric = match (&a, &b) {
            (Typed::Either(_), Typed::Either(_)) => !relation.is_equality(),
            _ => a.is_numeric() || b.is_numeric(),
        };
        Ok(if is_numeric {
            let (a, b) = (self.as_number(a, left)?, self.as_number(b, right)?);
            compare_numbers(relation, a, b, [left, right].map(|side| self.spelling(side)))
        } else {
            let forms = [&left.form, &right.form];
            let is_meant = forms.iter().any(|form| matches!(form, Form::Call(Function::Text)));
            let has_constant =
                forms.iter().any(|it| matches!(it, Form::Text(_) | Form::Variable(_)));
            let watch = OrderWatch::new(!relation.is_equality() && !is_meant, !has_constant);
            self.compare_texts(relation, [a.into_text(), b.into_text()], [left, right], watch)?
        })
    }

    fn compare_texts(
        &mut self,
        relation: Relation,
        [a, b]: [TextNode; 2],
        sides: [&Syntax; 2],
        watch: OrderWatch,
    ) -> Result<TruthNode, Mistake> {
        let equal = match (a.constant(), b.constant()) {
            (_, Some(it)) if relation.is_equality() => self.among(sides[0], a, vec![it.into()]),
            (Some(it), _) if relation.is_equality() => self.among(sides[1], b, vec![it.into()]),
            _ => {
                let mut order = TruthNode::from(TruthOp::Texts(relation, a, b, watch));
                // `NULL` is no later than a date, and nor is a part of it.
                for side in sides.map(whole_of).into_iter().filter(|_| !relation.is_equality()) {
                    if self.may_miss(side) {
                        let text = self.text(side)?;
                        order =
                            self.among(side, text, vec![Vec::new()]).negated().joined(true, order);
                    }
                }
                return Ok(order);
            }
        };
        Ok(if relation == Relation::EQUAL { equal } else { equal.negated() })
    }

    /// Whether it is a field, which may be spelled as `--missing` says.
    fn may_miss(&self, syntax: &Syntax) -> bool {
        match syntax.form {
            Form::Call(Function::Trim) => self.may_miss(&syntax.parts[0]),
            Form::Field(_) => !self.scope.reader.spellings().is_empty(),
            _ => false,
        }
    }

    /// Among the `members`, `""` stands for every spelling of "missing".
    fn among(&self, syntax: &Syntax, text: TextNode, members: Vec<Vec<u8>>) -> TruthNode {
        let spelling = self.spelling(syntax);
        if !self.may_miss(syntax) || !members.contains(&Vec::new()) {
            return Cases::among_texts(spelling, text, members).into();
        }
        let present = TextOp::Present(text, self.scope.reader.clone()).into();
        Cases::among_texts(&format!("present({spelling})"), present, members).into()
    }

    fn tests_for_empty(&self, syntax: &Syntax) -> bool {
        let Form::Variable(name) = &syntax.form else { return false };
        self.whole.any(&|test| {
            let has = |wanted: &dyn Fn(&Form) -> bool| test.parts.iter().any(|it| wanted(&it.form));
            matches!(test.form, Form::Infix(Infix::Compare(relation)) if relation.is_equality())
                && has(&|form| matches!(form, Form::Variable(its) if its == name))
                && has(&|form| matches!(form, Form::Text(text) if text.is_empty()))
        })
    }

    fn spelling(&self, syntax: &Syntax) -> &str {
        &self.source[syntax.place.clone()]
    }

    fn membership(&mut self, subject: &Syntax, items: &[Syntax]) -> Result<TruthNode, Mistake> {
        let value = self.bind(subject)?;
        let bound = items.iter().map(|item| self.bind(item));
        let bound = bound.collect::<Result<Vec<_>, _>>()?;
        let is_numeric = value.is_numeric() || bound.iter().any(Typed::is_numeric);
        let members = bound.into_iter().zip(items);
        let unfit =
            |item: &Syntax| mistake(&item.place, "a list is all numbers, or all text in quotes");
        if !is_numeric {
            let texts = members.map(|(member, item)| {
                let text = member.into_text().constant().map(<[u8]>::to_vec);
                text.ok_or_else(|| unfit(item))
            });
            let texts: Vec<_> = texts.collect::<Result<_, _>>()?;
            if let ([Syntax { form: Form::Variable(name), .. }], [text]) = (items, &texts[..])
                && text.contains(&b',')
            {
                notices::add(format!("{name} was taken for one value, not for a list"));
            }
            return Ok(self.among(subject, value.into_text(), texts));
        }
        let mut numbers = Vec::new();
        for (member, item) in members {
            let number = self.as_number(member, item).map_err(|_| unfit(item))?;
            numbers.push(number.constant().ok_or_else(|| unfit(item))?.clone());
        }
        if let Some(test) = self.seeking_missing(subject, &numbers)? {
            return Ok(test);
        }
        let value = self.as_number(value, subject)?;
        Ok(Cases::among_numbers(self.spelling(subject), value, numbers).into())
    }

    /// The test of a field for `numbers`, if `--missing` names one of them: it still finds that.
    fn seeking_missing(
        &mut self,
        subject: &Syntax,
        numbers: &[Number],
    ) -> Result<Option<TruthNode>, Mistake> {
        let Some(reader) = &self.scope.reader.admitting(numbers).filter(|_| is_field(subject))
        else {
            return Ok(None);
        };
        let scope = Scope { reader, ..self.scope };
        let value = Binder { scope, needs: self.needs, ..*self }.number(subject)?;
        let spelling = format!("{}, among {}", self.spelling(subject), numbers.iter().format(","));
        Ok(Some(Cases::among_numbers(&spelling, value, numbers.to_vec()).into()))
    }
}

fn is_field(syntax: &Syntax) -> bool {
    match syntax.form {
        Form::Call(Function::Trim | Function::Num) => is_field(&syntax.parts[0]),
        _ => matches!(syntax.form, Form::Field(_)),
    }
}

/// The text that this is a part of, or another spelling.
fn whole_of(syntax: &Syntax) -> &Syntax {
    use Function::{Lower, Part, Substr, Trim, Upper};
    match syntax.form {
        Form::Call(Lower | Part | Substr | Trim | Upper) => whole_of(&syntax.parts[0]),
        _ => syntax,
    }
}

fn is_digest(syntax: &Syntax) -> bool {
    match syntax.form {
        Form::Call(Function::Substr) => is_digest(&syntax.parts[0]),
        _ => matches!(syntax.form, Form::Call(Function::Md5)),
    }
}

/// A `-v` value such as `1,000`, `30k` or none is text, so a field would be compared with it byte by byte.
fn require_plain_bound(value: &Typed, bound: &Typed, syntax: &Syntax) -> Result<(), Mistake> {
    if let (Typed::Either(_), Typed::Text(text), Form::Variable(name)) =
        (value, bound, &syntax.form)
        && let Some(text) = text.constant().filter(|text| is_meant_as_number(last_field(text)))
    {
        let text = excerpt(text);
        let why = format!("{text} is not a number: write it plainly, or compare with text({name})");
        return Err(mistake(&syntax.place, why));
    }
    Ok(())
}

/// Of what a summary printed, perhaps below its header.
fn last_field(value: &[u8]) -> &[u8] {
    // In a literal, a line break is its picture.
    let separators = ["\t", STAND_INS[1].1];
    separators
        .iter()
        .fold(value, |rest, it| rest.rsplit_once_str(it).map_or(rest, |(_, last)| last))
}

fn compare_numbers(
    relation: Relation,
    a: NumberNode,
    b: NumberNode,
    spellings: [&str; 2],
) -> TruthNode {
    match (a.constant(), b.constant()) {
        _ if a.is_real() || b.is_real() => {
            TruthOp::Reals(relation, a.into_real(), b.into_real()).into()
        }
        (_, Some(bound)) => Cases::comparing(spellings[0], a, relation, bound).into(),
        (Some(bound), _) => Cases::comparing(spellings[1], b, relation.mirrored(), bound).into(),
        _ => TruthOp::Numbers(relation, a, b).into(),
    }
}
