//! A field holds a line break only as its picture, so a pattern that asks for one must match that.

use std::convert::Infallible;

use regex_syntax::ast::{self, Ast, ClassPerl, ClassPerlKind, ClassSetItem, Literal, Span};

use crate::format::text::STAND_INS;

/// `source`, with the pictures added to each `\s`, `\n` and `\r`, and taken from each `\S`.
pub fn with_pictures(source: &str) -> String {
    let may_change = [r"\s", r"\S", r"\n", r"\r"].iter().any(|code| source.contains(code));
    if may_change && let Ok(tree) = ast::parse::Parser::new().parse(source) {
        let Ok(widened) = ast::visit(&tree, Widener { source, done: 0, widened: String::new() });
        return widened;
    }
    source.into()
}

/// The ends of a range, as in `[\n-\r]`, are not visited.
struct Widener<'a> {
    source: &'a str,
    done: usize,
    widened: String,
}

impl Widener<'_> {
    fn replace(&mut self, span: &Span, class: &str) {
        let start = std::mem::replace(&mut self.done, span.end.offset);
        self.widened.extend([&self.source[start..span.start.offset], class]);
    }

    fn see_literal(&mut self, literal: &Literal) {
        let Span { start, end } = literal.span;
        match &self.source[start.offset..end.offset] {
            r"\n" => self.replace(&literal.span, &format!(r"[\n{}]", STAND_INS[1].1)),
            r"\r" => self.replace(&literal.span, &format!(r"[\r{}]", STAND_INS[2].1)),
            _ => {}
        }
    }

    fn see_class(&mut self, class: &ClassPerl) {
        if class.kind == ClassPerlKind::Space {
            let pictures = STAND_INS.map(|(_, picture)| picture).concat();
            let not = if class.negated { "^" } else { "" };
            self.replace(&class.span, &format!(r"[{not}\s{pictures}]"));
        }
    }
}

impl ast::Visitor for Widener<'_> {
    type Output = String;
    type Err = Infallible;

    fn finish(self) -> Result<String, Infallible> {
        Ok(self.widened + &self.source[self.done..])
    }

    fn visit_pre(&mut self, tree: &Ast) -> Result<(), Infallible> {
        match tree {
            Ast::Literal(literal) => self.see_literal(literal),
            Ast::ClassPerl(class) => self.see_class(class),
            _ => {}
        }
        Ok(())
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), Infallible> {
        match item {
            ClassSetItem::Literal(literal) => self.see_literal(literal),
            ClassSetItem::Perl(class) => self.see_class(class),
            _ => {}
        }
        Ok(())
    }
}
