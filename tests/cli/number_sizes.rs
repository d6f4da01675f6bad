//! Numbers of every length and spelling, against Python's decimals and fractions.

use crate::sandbox::{Sandbox, TINY};

/// Writes the input, and beside it what each job must print.
const MODEL: &str = r#"
import decimal, random, statistics
from decimal import Decimal as D
from fractions import Fraction as F
decimal.getcontext().prec = 2000
r = random.Random(1)
spellings = [
    lambda: repr(r.lognormvariate(0, 5)),
    lambda: '%+.6e' % r.gauss(0, 1e3),
    lambda: '%.18E' % r.gauss(0, 1),
    lambda: '%10.2f' % r.uniform(1, 999),
    lambda: str(r.getrandbits(r.choice([63, 64, 100, 127, 128])) * r.choice([1, -1])),
    lambda: '%d.%018d' % (r.randrange(1000), r.randrange(10**18)),
    lambda: repr(10 ** r.uniform(-60, 60)),
]
rows, groups = [], {}
for _ in range(1500):
    key = r.randrange(300)
    x, y = (spellings[key % 7 if key < 200 else r.randrange(7)]() for _ in 'xy')
    rows.append((key, x, y))
    groups.setdefault(key, []).append(x)
def write(name, rows):
    open(name, 'w').writelines('\t'.join(map(str, row)) + '\n' for row in rows)
plain = lambda x: format(x, 'f')
nearest = lambda x: plain(D(repr(float(x))).normalize())
whole = lambda text: D(plain(D(text)))
write('in', rows)
write('computed', (
    (plain(x + y), plain(x * y), nearest(F(x) / F(y)), int(x > y), int(x <= D('0.25')))
    for x, y in ((whole(x), whole(y)) for _, x, y in rows)
))
write('summed', (
    (
        key, plain(sum(map(whole, xs))), nearest(statistics.mean(F(D(x)) for x in xs)),
        nearest(statistics.variance(F(D(x)) for x in xs)) if xs[1:] else '',
        plain(statistics.median(map(D, xs)).normalize()), max(xs, key=D),
    )
    for key, xs in groups.items()
))
"#;

#[test]
fn results_are_those_of_unlimited_precision() {
    let sandbox = Sandbox::new();
    sandbox.write("model.py", MODEL).output("python3 model.py");
    let formulas = "-e '$2 + $3' -e '$2 * $3' -e '$2 / $3' -e 'num($2) > $3' -e '$2 <= 0.25'";
    let summaries = "mr-reduce --sum 2 --mean 2 --var 2 --median 2 --max 2";
    for resources in ["", TINY] {
        for (job, expected) in [
            (format!("mr-map {formulas} {resources} in"), "computed"),
            (format!("{summaries} {resources} in"), "summed"),
            (format!("{summaries} --partial in | {summaries} --merge {resources}"), "summed"),
        ] {
            assert_eq!(sandbox.output(&format!("{job} | diff - {expected} || true")), "", "{job}");
        }
    }
}
