//! Arithmetic on quotients, rearranged to divide last. The result is then rounded once, so that
//! `8 / 24 * 3` is 1.

use super::arithmetic::Binary;
use super::numbers::{NumberNode, NumberOp};
use super::syntax::Operator::{self, Divide, Multiply};
use crate::record::{Number, POWERS_OF_TEN, Wide};

pub fn operate(mut left: NumberNode, operator: Operator, mut right: NumberNode) -> NumberNode {
    if !gains(&mut left, operator, &mut right) {
        return apply(left, operator, right);
    }
    let ([a, b], [c, d]) = (into_fraction(left), into_fraction(right));
    let (dividend, divisor) = match operator {
        Multiply => (times(a, c), times(b, d)),
        Divide => (times(a, d), times(b, c)),
        _ => (apply(times(a, d.clone()), operator, times(c, b.clone())), times(b, d)),
    };
    apply(dividend, Divide, divisor)
}

/// `value - value % step`. It names a bin, so it has the decimals of `step`, whatever `value` has.
pub fn bin(value: NumberNode, step: NumberNode) -> NumberNode {
    let ([a, b], [c, d]) = (into_fraction(value), into_fraction(step.clone()));
    operate(times(a, d).binary(Binary::Steps, times(b, c)), Multiply, step)
}

/// For a value that is about to be cut to its last digits: a quotient such as `$1 / 1e9` then
/// keeps them all, which a double would not.
pub fn without_double(mut value: NumberNode) -> NumberNode {
    if let Some([dividend, divisor]) = value.exact_quotient()
        && let Some(factor) = divisor.constant().and_then(reciprocal)
    {
        return times(dividend.take(), NumberOp::Constant(factor).into());
    }
    value
}

/// `1 / divisor`, if that has at most 38 decimal digits.
fn reciprocal(divisor: &Number) -> Option<Number> {
    const DIGITS: usize = 38;
    let (Wide { units, scale }, one) = (divisor.wide()?, POWERS_OF_TEN[DIGITS]);
    (one.checked_rem(units)? == 0).then_some(())?;
    Some(Wide::new(one / units, DIGITS as i32 - scale)?.trimmed().into())
}

/// What an operand is divided by, from the least costly to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Divisor {
    None,
    /// It divides a power of ten, as 4 and 100 do.
    Decimal,
    /// It is not zero.
    Constant,
    Field,
    Other,
}

impl Divisor {
    /// `None` unless the operand is exact, or a quotient of two that are.
    fn of(operand: &mut NumberNode) -> Option<Self> {
        if !operand.is_real() {
            return Some(Divisor::None);
        }
        let [_, divisor] = operand.exact_quotient()?;
        Some(match divisor.constant().filter(|it| it.wide().is_some()) {
            Some(constant) if constant.is_zero() => Divisor::Other,
            Some(constant) if reciprocal(constant).is_some() => Divisor::Decimal,
            Some(_) => Divisor::Constant,
            None if matches!(*divisor.op, NumberOp::Field(..)) => Divisor::Field,
            None => Divisor::Other,
        })
    }
}

/// Whether rearranging spares a rounding, and makes no long product of many fields.
fn gains(left: &mut NumberNode, operator: Operator, right: &mut NumberNode) -> bool {
    let (Some(first), Some(second)) = (Divisor::of(left), Divisor::of(right)) else { return false };
    let (least, most) = (first.min(second), first.max(second));
    let has_constant = left.constant().or(right.constant()).is_some();
    if !has_constant && (has_product(left) || has_product(right)) {
        return false;
    }
    match operator {
        // A divisor that became a factor could be zero unnoticed.
        Divide => most > Divisor::None && second <= Divisor::Constant,
        // `$price * ($percent / 100)` has more digits as it stands than a double would keep.
        Multiply => most > Divisor::Decimal && least <= Divisor::Constant,
        _ => most == Divisor::Constant || (most == Divisor::Field && has_constant),
    }
}

/// Whether it is a quotient with two fields above or below the line. Three doubles outgrow 128 bits.
fn has_product(operand: &mut NumberNode) -> bool {
    operand.exact_quotient().into_iter().flatten().any(|part| match &*part.op {
        NumberOp::Binary(Binary::Operator(Multiply), a, b) => {
            a.constant().or(b.constant()).is_none()
        }
        _ => false,
    })
}

fn into_fraction(mut operand: NumberNode) -> [NumberNode; 2] {
    match operand.exact_quotient() {
        Some(parts) => parts.map(NumberNode::take),
        None => [operand, NumberOp::Constant(1.into()).into()],
    }
}

fn apply(left: NumberNode, operator: Operator, right: NumberNode) -> NumberNode {
    left.binary(Binary::Operator(operator), right)
}

fn times(a: NumberNode, b: NumberNode) -> NumberNode {
    let one = Number::from(1);
    match (a.constant(), b.constant()) {
        (Some(x), _) if *x == one => b,
        (_, Some(y)) if *y == one => a,
        _ => apply(a, Multiply, b),
    }
}
