//! Builds the syntax tree by precedence climbing.

use super::lexer::{self, Token};
use super::syntax::{FUNCTIONS, Form, Function, Infix, Mistake, Operator, Place, Syntax, mistake};
use crate::runtime::heap_sorted;

/// Everything that walks the tree recurses, so its height is what bounds the stack.
const MAX_NESTING: usize = 100;

const COMPARISON: u8 = 3;
const SIGN: u8 = 6;

fn precedence(infix: Infix) -> u8 {
    match infix {
        Infix::Or => 1,
        Infix::And => 2,
        Infix::Compare(_) | Infix::Matches { .. } | Infix::In => COMPARISON,
        Infix::Arithmetic(Operator::Add | Operator::Subtract) => 4,
        Infix::Arithmetic(_) => 5,
    }
}

pub fn parse(source: &str) -> Result<Syntax, Mistake> {
    let mut tokens = lexer::tokens(source)?;
    tokens.reverse();
    let mut parser = Parser { tokens, depth: 0 };
    let syntax = parser.expression(0)?;
    match parser.take() {
        (Token::End, _) => Ok(syntax),
        (Token::Close, place) => Err(mistake(&place, "this ) has no (")),
        (token, place) => Err(misplaced(&token, &place)),
    }
}

fn too_deep(place: &Place) -> Mistake {
    let message = format!("more than {MAX_NESTING} levels of nesting or chained operators");
    mistake(place, message)
}

fn node(form: Form, place: Place, parts: Vec<Syntax>) -> Result<Syntax, Mistake> {
    let levels = match form {
        // These become a balanced tree of pairs.
        Form::Call(Function::Min | Function::Max) => parts.len().ilog2() as usize,
        _ => 1,
    };
    let height = levels + parts.iter().map(|part| part.height).max().unwrap_or(0);
    if height > MAX_NESTING {
        return Err(too_deep(&(place.end..place.end)));
    }
    Ok(Syntax { form, place, parts, height })
}

/// For a token that follows a complete value, and is no operator.
fn misplaced(token: &Token, place: &Place) -> Mistake {
    let message = match token {
        Token::Name(name) => match &name.to_ascii_lowercase()[..] {
            "and" => "write &&",
            "or" => "write ||",
            "not" => "write !(...)",
            "like" => "write ~ and a pattern, as in $1 ~ /^a/",
            "between" => "write two comparisons, as in $1 >= 5 && $1 <= 9",
            "is" => r#"write == "" or != "", and name NULL with --missing"#,
            _ => "expected an operator",
        },
        Token::Value(_) => "expected an operator; to join texts, write concat(a, b)",
        _ => "expected an operator",
    };
    mistake(place, message)
}

struct Parser {
    /// Those still to be read, last first.
    tokens: Vec<(Token, Place)>,
    depth: usize,
}

impl Parser {
    /// Nothing is read after [`Token::End`] has been taken.
    fn peek(&self) -> &(Token, Place) {
        self.tokens.last().expect("the end is still to come")
    }

    fn take(&mut self) -> (Token, Place) {
        self.tokens.pop().expect("the end is still to come")
    }

    /// Reads as far as the first operator whose precedence is below `lowest`.
    fn expression(&mut self, lowest: u8) -> Result<Syntax, Mistake> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return Err(too_deep(&self.peek().1));
        }
        let mut left = self.operand()?;
        let mut previous = 0;
        while let Token::Infix(infix) = self.peek().0
            && precedence(infix) >= lowest
        {
            let (_, place) = self.take();
            if (previous, precedence(infix)) == (COMPARISON, COMPARISON) {
                return Err(mistake(&place, "join two comparisons with &&"));
            }
            previous = precedence(infix);
            let start = left.place.start;
            let mut parts = vec![left];
            let end = if infix == Infix::In {
                self.list(&mut parts)?
            } else {
                parts.push(self.expression(previous + 1)?);
                parts[1].place.end
            };
            left = node(Form::Infix(infix), start..end, parts)?;
        }
        self.depth -= 1;
        Ok(left)
    }

    fn operand(&mut self) -> Result<Syntax, Mistake> {
        let (token, place) = self.take();
        let (form, lowest) = match token {
            Token::Value(form) => return node(form, place, Vec::new()),
            Token::Name(name) if matches!(self.peek().0, Token::Open) => {
                return self.call(&name, place);
            }
            Token::Name(name) => return node(Form::Variable(name), place, Vec::new()),
            Token::Open => {
                let inner = self.expression(0)?;
                let place = place.start..self.close(&place)?;
                return Ok(Syntax { place, ..inner });
            }
            Token::Not => (Form::Not, COMPARISON),
            Token::Infix(Infix::Arithmetic(Operator::Subtract)) => (Form::Negate, SIGN),
            Token::Infix(Infix::Arithmetic(Operator::Add)) => (Form::Call(Function::Num), SIGN),
            _ if self.depth == 1 => {
                let message = "expected a value (in double quotes, the shell removes each $field)";
                return Err(mistake(&place, message));
            }
            _ => return Err(mistake(&place, "expected a value")),
        };
        let inner = self.expression(lowest)?;
        node(form, place.start..inner.place.end, vec![inner])
    }

    fn call(&mut self, name: &str, place: Place) -> Result<Syntax, Mistake> {
        let name_of = |signature: &'static str| signature.split('(').next().unwrap_or_default();
        let Some((signature, function, count)) =
            FUNCTIONS.iter().find(|(signature, ..)| name_of(signature).eq_ignore_ascii_case(name))
        else {
            let names = heap_sorted(FUNCTIONS.iter().map(|entry| name_of(entry.0)));
            let message = format!("no such function; there are {}", names.join(" "));
            return Err(mistake(&place, message));
        };
        let mut arguments = Vec::new();
        let place = place.start..self.list(&mut arguments)?;
        if !count.contains(&arguments.len()) {
            let message = format!("wrong number of arguments for {signature}");
            return Err(mistake(&place, message));
        }
        node(Form::Call(*function), place, arguments)
    }

    /// Reads `(a, b, ...)`, and returns where it ends.
    fn list(&mut self, items: &mut Vec<Syntax>) -> Result<usize, Mistake> {
        let (token, opening) = self.take();
        if !matches!(token, Token::Open) {
            return Err(mistake(&opening, r#"expected a list, such as ("a", "b")"#));
        }
        if !matches!(self.peek().0, Token::Close) {
            items.push(self.expression(0)?);
            while matches!(self.peek().0, Token::Comma) {
                self.take();
                items.push(self.expression(0)?);
            }
        }
        self.close(&opening)
    }

    fn close(&mut self, opening: &Place) -> Result<usize, Mistake> {
        match self.take() {
            (Token::Close, place) => Ok(place.end),
            (Token::End, _) => Err(mistake(opening, "this ( is never closed")),
            (token, place) => Err(misplaced(&token, &place)),
        }
    }
}
