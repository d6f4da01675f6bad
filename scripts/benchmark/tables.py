"""Seeded tables. Each maker takes a random generator and a number of rows."""

import string

import numpy as np
import polars as pl
from numpy.random import Generator

DEPARTMENTS = 1000
# Drawing four rows per account reaches 98% of them: 2.5 M in 10 M rows.
ACCOUNTS_PER_ROW = 0.255


def letters(
    rng: Generator, rows: int, width: int, alphabet: str = string.ascii_lowercase
) -> pl.Series:
    codes = np.frombuffer(alphabet.encode(), np.uint8)
    drawn = codes[rng.integers(0, len(codes), rows * width, dtype=np.uint8)]
    return pl.Series(drawn.view(f"S{width}")).cast(pl.String)


def integers(rng: Generator, rows: int, low: int, high: int) -> pl.Series:
    return pl.Series(rng.integers(low, high, rows))


def labels(prefix: str, numbers: pl.Series) -> pl.Series:
    return prefix + numbers.cast(pl.String)


def uniform(rng: Generator, rows: int, values: pl.Series | list[str]) -> pl.Series:
    return pl.Series(values).gather(rng.integers(0, len(values), rows))


def zipf(rng: Generator, rows: int, values: pl.Series) -> pl.Series:
    """The value of rank r is drawn about 1/r as often as the first."""
    ranks = (len(values) + 1.0) ** rng.random(rows)
    return values.gather(ranks.astype(np.uint32) - 1)


def vocabulary(rng: Generator, size: int) -> pl.Series:
    """Words of 2 to 12 letters, the early ones shorter."""
    lengths = 2 + np.log10(np.arange(1, size + 1)) * rng.uniform(0.6, 2, size)
    spelling = pl.lit(letters(rng, size, 12))
    return pl.select(spelling.str.head(pl.Series(lengths.astype(int)))).to_series()


def foreign_words(rng: Generator, size: int, width: int, alphabet: str) -> pl.Series:
    stand_ins = string.ascii_uppercase[: len(alphabet)]
    drawn = letters(rng, size, width, stand_ins)
    return drawn.str.replace_many(list(stand_ins), list(alphabet))


def account_count(employee_rows: int) -> int:
    return max(1, int(employee_rows * ACCOUNTS_PER_ROW))


def employees(rng: Generator, rows: int) -> pl.DataFrame:
    age = rng.integers(16, 66, rows)
    salary = 10_000 + age * 500 * rng.lognormal(0, 0.5, rows)
    return pl.DataFrame(
        {
            "id": np.arange(1, rows + 1),
            "name": uniform(rng, rows, vocabulary(rng, 50_000)),
            "age": age,
            "gender": uniform(rng, rows, ["Female", "Male"]),
            "salary": salary.astype(np.int64),
            "dept": labels("dept", integers(rng, rows, 0, DEPARTMENTS)),
            "account": labels("u", integers(rng, rows, 0, account_count(rows))),
        }
    )


def quotable_employees(rng: Generator, rows: int) -> pl.DataFrame:
    """Names hold a comma, and one in ten holds quotes."""
    nickname = pl.when(pl.col("id") % 10 == 0).then(pl.lit('"Al"'))
    name = pl.col("name") + ", " + nickname.otherwise(pl.lit("Jo"))
    return employees(rng, rows).with_columns(name)


def employees_with_addresses(rng: Generator, rows: int) -> pl.DataFrame:
    """Names hold a line break."""
    name = pl.format("{}\n{} High Street", "name", "age")
    return employees(rng, rows).with_columns(name)


def employees_with_inches(rng: Generator, rows: int) -> pl.DataFrame:
    """Names hold a quote."""
    name = pl.format('{} {}"', "name", "age")
    return employees(rng, rows).with_columns(name)


def employees_with_gaps(rng: Generator, rows: int) -> pl.DataFrame:
    """One salary in ten is missing."""
    is_known = pl.Series(rng.random(rows) > 0.1)
    return employees(rng, rows).with_columns(pl.when(is_known).then("salary"))


def orders(rng: Generator, rows: int) -> pl.DataFrame:
    """The kinds of field that `employees` lacks."""
    known = vocabulary(rng, 50_000)
    epoch = integers(rng, rows, 1_600_000_000, 1_800_000_000)
    return pl.select(
        id=pl.Series(np.arange(1, rows + 1)),
        title=pl.format(
            "{}{} {}",
            uniform(rng, rows, ["", " ", "  "]),
            uniform(rng, rows, pl.concat([known, known.str.to_titlecase()])),
            uniform(rng, rows, known),
        ),
        price=pl.Series(rng.integers(1, 100_000, rows) / 100),
        placed=pl.from_epoch(epoch).dt.strftime("%F %T"),
        epoch=epoch,
        version=pl.format("v{}.{}.{}", *(integers(rng, rows, 0, 30) for _ in range(3))),
        size=integers(rng, rows, 1, 1000).cast(pl.String)
        + uniform(rng, rows, ["K", "M", "G"]),
        city=uniform(rng, rows, foreign_words(rng, 5000, 7, "abcdeéèñöøабвг")),
    )


def lookup(rng: Generator, prefix: str, keys: int) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "code": labels(prefix, pl.Series(rng.permutation(keys))),
            "city": uniform(rng, keys, vocabulary(rng, 5000)),
        }
    )


def departments(rng: Generator, _rows: int) -> pl.DataFrame:
    return lookup(rng, "dept", DEPARTMENTS)


def accounts(rng: Generator, employee_rows: int) -> pl.DataFrame:
    return lookup(rng, "u", account_count(employee_rows))


def random_keys(rng: Generator, rows: int) -> pl.DataFrame:
    key = letters(rng, rows, 10, string.ascii_letters + string.digits)
    return pl.DataFrame({"key": key, "payload": letters(rng, rows, 88)})


def url_paths(rng: Generator, rows: int) -> pl.Series:
    words = vocabulary(rng, 2000)
    section = zipf(rng, rows, words.head(30))
    item = labels("/item-", integers(rng, rows, 0, 10**7))
    return "/catalog/" + section + "/" + zipf(rng, rows, words) + item


def urls(rng: Generator, rows: int) -> pl.DataFrame:
    hosts = [
        f"https://{name}.shopping-mall.example.com" for name in ("www", "m", "static")
    ]
    return pl.DataFrame({"line": uniform(rng, rows, hosts) + url_paths(rng, rows)})


def words(rng: Generator, rows: int) -> pl.DataFrame:
    return pl.DataFrame({"line": zipf(rng, rows, vocabulary(rng, 200_000))})


def prose(rng: Generator, rows: int) -> pl.DataFrame:
    known = vocabulary(rng, 200_000)
    columns = [zipf(rng, rows, known) for _ in range(10)]
    return pl.select(line=pl.concat_str(columns, separator=" "))


def posts(rng: Generator, rows: int) -> pl.DataFrame:
    """A text of 400 words, and 40 tags."""
    known = vocabulary(rng, 50_000)
    body, tags = ([zipf(rng, rows, known) for _ in range(count)] for count in (400, 40))
    return pl.select(
        id=pl.Series(np.arange(rows)),
        body=pl.concat_str(body, separator=" "),
        tags=pl.concat_str(tags, separator=","),
    )


def documents(rng: Generator, rows: int) -> pl.DataFrame:
    """Lines of 250 KB."""
    return pl.DataFrame({"id": np.arange(rows), "text": letters(rng, rows, 250_000)})


def access_log(rng: Generator, rows: int) -> pl.DataFrame:
    moment = pl.from_epoch(pl.Series(1_700_000_000 + np.arange(rows) // 20))
    line = pl.format(
        '10.{}.{}.{} - - [{} +0000] "{} {} HTTP/1.1" {} {}',
        *(integers(rng, rows, 0, 256) for _ in range(3)),
        moment.dt.strftime("%d/%b/%Y:%H:%M:%S"),
        uniform(rng, rows, ["GET", "GET", "GET", "POST"]),
        url_paths(rng, rows),
        uniform(rng, rows, ["200"] * 7 + ["304", "404", "500"]),
        integers(rng, rows, 100, 100_000),
    )
    return pl.select(line=line)


def sentences(rng: Generator, rows: int, known: pl.Series) -> pl.Series:
    """Up to 500 characters."""
    columns = [zipf(rng, rows, known) for _ in range(90)]
    text = pl.concat_str(columns, separator=" ")
    return pl.select(text.str.head(integers(rng, rows, 20, 500))).to_series()


def json_log(rng: Generator, rows: int) -> pl.DataFrame:
    event = pl.struct(
        level=uniform(rng, rows, ["info"] * 9 + ["error"]),
        message=sentences(
            rng, rows, vocabulary(rng, 50_000) + uniform(rng, 50_000, [""] * 99 + ['"'])
        ),
        user=labels("u", integers(rng, rows, 0, 10_000)),
        ms=integers(rng, rows, 0, 5000),
    )
    return pl.select(line=event.struct.json_encode())


def cyrillic_prose(rng: Generator, rows: int) -> pl.DataFrame:
    known = foreign_words(rng, 50_000, 5, "абвгдежзиклмнопрстуАБВ")
    return pl.DataFrame({"line": sentences(rng, rows, known)})


def keyed(rng: Generator, key: pl.Series) -> pl.DataFrame:
    """The layout that all the unusual shapes share."""
    rows = len(key)
    return pl.DataFrame(
        {
            "key": key,
            "amount": integers(rng, rows, 0, 10**6),
            "note": letters(rng, rows, 20),
        }
    )


def plain(rng: Generator, rows: int) -> pl.DataFrame:
    return keyed(rng, uniform(rng, rows, letters(rng, 100_000, 11)))


def wide(rng: Generator, rows: int) -> pl.DataFrame:
    extra = {f"c{n}": letters(rng, rows, 4) for n in range(4, 101)}
    return plain(rng, rows).with_columns(**extra)


def readings(rng: Generator, rows: int) -> pl.DataFrame:
    """80 columns of two decimals. Rounding error gives one in eight a long tail."""
    columns = {f"c{n}": rng.integers(0, 100_000, rows) * 0.01 for n in range(2, 82)}
    return pl.DataFrame({"key": integers(rng, rows, 0, DEPARTMENTS), **columns})


def sparse(rng: Generator, rows: int) -> pl.DataFrame:
    """200 columns, in which nine fields in ten are empty."""
    values = pl.Series([1] + [None] * 9)
    return pl.DataFrame({f"c{n}": uniform(rng, rows, values) for n in range(200)})


def one_column(rng: Generator, rows: int) -> pl.DataFrame:
    return pl.DataFrame({"x": integers(rng, rows, 0, 1_000_000)})


def visits(rng: Generator, rows: int) -> pl.DataFrame:
    """More keys than the cache holds, each some 50 times."""
    user = integers(rng, rows, 0, max(1, rows // 50))
    return pl.DataFrame({"user": user, "seconds": integers(rng, rows, 0, 10_000)})


def sessions(rng: Generator, rows: int) -> pl.DataFrame:
    """Like `visits`, in the order of their times."""
    epoch = pl.Series(1_700_000_000 + np.arange(rows) // 3)
    time = pl.from_epoch(epoch).dt.strftime("%F %T")
    return visits(rng, rows).select("user", epoch=epoch, time=time, seconds="seconds")


def long_keys(rng: Generator, rows: int) -> pl.DataFrame:
    return keyed(rng, "k" * 1000 + uniform(rng, rows, letters(rng, 10_000, 24)))


def equal_keys(rng: Generator, rows: int) -> pl.DataFrame:
    return keyed(rng, uniform(rng, rows, ["the-one-key"]))


def ascending(rng: Generator, rows: int) -> pl.DataFrame:
    return plain(rng, rows).sort("key", maintain_order=True)


def descending(rng: Generator, rows: int) -> pl.DataFrame:
    return ascending(rng, rows).reverse()


def non_ascii(rng: Generator, rows: int) -> pl.DataFrame:
    keys = foreign_words(rng, 100_000, 5, "éüñçøßабвгдежзαβγδε東京大阪山川語")
    return keyed(rng, uniform(rng, rows, keys))


def floats(rng: Generator, rows: int) -> pl.DataFrame:
    return plain(rng, rows).with_columns(amount=pl.Series(rng.uniform(1, 2, rows)))


def skewed(rng: Generator, rows: int) -> pl.DataFrame:
    """One key holds 90% of the rows."""
    keys = letters(rng, 100_000, 11)
    ranks = rng.integers(0, len(keys), rows) * (rng.random(rows) > 0.9)
    return keyed(rng, keys.gather(ranks))


def measurements(least: float, most: float, rng: Generator, rows: int) -> pl.DataFrame:
    """Two numbers, spread evenly over the orders of magnitude."""
    x, y = np.exp(rng.uniform(np.log(least), np.log(most), (2, rows)))
    key = labels("k", integers(rng, rows, 0, DEPARTMENTS))
    account = labels("u", integers(rng, rows, 0, account_count(rows)))
    return pl.DataFrame({"key": key, "x": x, "y": y, "account": account})
