//! Arithmetic on a quotient, rearranged to divide last. The result is then rounded once, so that
//! `8 / 24 * 3` is 1.

use super::arithmetic::Binary;
use super::numbers::{NumberNode, NumberOp};
use super::syntax::Operator::{self, Add, Divide, Multiply, Subtract};
use crate::record::Number;

pub fn operate(mut left: NumberNode, operator: Operator, mut right: NumberNode) -> NumberNode {
    rearranged(&mut left, operator, &mut right).unwrap_or_else(|| apply(left, operator, right))
}

fn apply(left: NumberNode, operator: Operator, right: NumberNode) -> NumberNode {
    left.binary(Binary::Operator(operator), right)
}

/// For a quotient of exact numbers and another exact one. Unless it gives `None`, it takes both.
fn rearranged(
    left: &mut NumberNode,
    operator: Operator,
    right: &mut NumberNode,
) -> Option<NumberNode> {
    let is_first = left.is_real();
    let (quotient, other) = if is_first { (left, right) } else { (right, left) };
    let [dividend, divisor] = quotient.exact_quotient().filter(|_| !other.is_real())?;
    // A copy of any other divisor would be computed again.
    let is_plain = matches!(*divisor.op, NumberOp::Constant(_) | NumberOp::Field(..));
    let dividend = match operator {
        Divide if is_first => {
            let divisor = apply(divisor.take(), Multiply, other.take());
            return Some(apply(dividend.take(), Divide, divisor));
        }
        // `$price * ($percent / 100)` is exact as it stands, to more digits than a double has.
        _ if divisor.constant().is_some_and(leaves_few_decimals) => return None,
        Multiply => apply(dividend.take(), Multiply, other.take()),
        Add | Subtract if is_plain && other.constant().is_some() => {
            let expanded = apply(other.take(), Multiply, divisor.clone());
            match is_first {
                true => apply(dividend.take(), operator, expanded),
                false => apply(expanded, operator, dividend.take()),
            }
        }
        _ => return None,
    };
    Some(apply(dividend, Divide, divisor.take()))
}

/// As 4 and 100 do, since they divide a power of ten.
fn leaves_few_decimals(divisor: &Number) -> bool {
    divisor.wide().is_some_and(|it| 10i128.pow(38).checked_rem(it.units) == Some(0))
}
