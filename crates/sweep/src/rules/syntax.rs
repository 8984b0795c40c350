//! Reading and writing limits as users and specifications do: `2^-11 absolute where abs(x) <= pi; undefined`.

use super::amount::{Amount, Decimal, Measure};
use super::rule::{Clauses, Inherited, Limit, LimitClause};
use lastbit_error::{Error, Result, message};
use lastbit_float::names;
use lastbit_oracle::{Expression, parse_decimal};
use std::{fmt, str::FromStr};

const MAX_CLAUSES: usize = 32;

impl FromStr for Limit {
    type Err = Error;

    fn from_str(text: &str) -> Result<Limit> {
        let text = text.trim();
        let between =
            |low: &str, high: &str| Ok(Limit::Between([Expression::new(low)?, Expression::new(high)?].into()));
        if let Some(value) = text.strip_prefix("exactly ") {
            return between(value, value);
        } else if let Some(ends) = text.strip_prefix("between ") {
            let (low, high) = ends
                .split_once(" and ")
                .ok_or_else(|| Error::usage(format!("`{text}` needs two ends, as in `between 0 and 1`")))?;
            return between(low, high);
        }
        let last = text
            .rsplit_once(' ')
            .and_then(|(amount, word)| Some((amount, names::choose("", word, &Measure::ALL).ok()?)));
        match (text, text.strip_prefix("from "), last) {
            ("cr", ..) => Ok(Limit::CorrectlyRounded),
            ("faithful", ..) => Ok(Limit::Faithful),
            ("infinity", ..) => Ok(Limit::Infinity),
            ("nan", ..) => Ok(Limit::Nan),
            (_, Some(formula), _) => Ok(Limit::Inherited(Inherited::new(Expression::literal(formula)?))),
            (_, _, Some((amount, measure))) => Ok(Limit::Within(measure, amount.parse()?)),
            _ => match text.parse::<Decimal>() {
                Ok(_) => Ok(Limit::Within(Measure::Ulp, text.parse()?)),
                Err(error) => Err(error.reworded(|cause| {
                    message!(
                        "{}, nor `cr` or `faithful`, nor an amount before `ulp`, `steps`, `absolute` or `relative`",
                        cause
                    )
                })),
            },
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Limit::Within(measure, Amount { expression, is_strict }) => {
                write!(f, "{}{expression} {}", if *is_strict { "under " } else { "" }, measure.name())
            }
            Limit::CorrectlyRounded => f.pad("cr"),
            Limit::Faithful => f.pad("faithful"),
            Limit::Infinity => f.pad("infinity"),
            Limit::Nan => f.pad("nan"),
            Limit::Between(ends) => match ends.each_ref().map(Expression::to_string) {
                [low, high] if low == high => write!(f, "exactly {low}"),
                [low, high] => write!(f, "between {low} and {high}"),
            },
            Limit::Inherited(inherited) => write!(f, "from {}", inherited.formula),
        }
    }
}

impl LimitClause {
    fn read(text: &str) -> Result<LimitClause> {
        let (limits, domain) =
            text.split_once(" where ").map_or((text, None), |(limits, domain)| (limits, Some(domain)));
        let allows_anything = limits.trim() == "anything";
        let is_undefined = allows_anything || limits.trim() == "undefined";
        let each = limits.split(" or ").filter(|_| !is_undefined && limits.trim() != "unbounded");
        Ok(LimitClause {
            domain: domain.map(str::parse).transpose()?,
            limits: each.map(str::parse).collect::<Result<_, _>>()?,
            is_undefined,
            allows_anything,
        })
    }

    /// Its limits, as they are written.
    pub fn words(&self) -> String {
        match self.limits.as_slice() {
            [] if self.allows_anything => "anything".into(),
            [] => if self.is_undefined { "undefined" } else { "unbounded" }.into(),
            limits => limits.iter().map(Limit::to_string).collect::<Vec<_>>().join(" or "),
        }
    }
}

impl Clauses {
    /// Reads a limit, even one with `from`, which only a specification can complete.
    pub fn read(text: &str) -> Result<Clauses> {
        let text = text.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
        let clauses = text.split(';').take(MAX_CLAUSES + 1).map(LimitClause::read).collect::<Result<Vec<_>, _>>()?;
        match clauses.iter().position(|clause| clause.domain.is_none()) {
            _ if clauses.len() > MAX_CLAUSES => Err(Error::usage(format!("a limit has {MAX_CLAUSES} clauses at most"))),
            Some(place) if place + 1 == clauses.len() => Ok(Clauses(clauses)),
            Some(place) => {
                Err(Error::usage(format!("`{}` has no `where`, so no later clause could hold", clauses[place].words())))
            }
            None => Err(Error::usage(
                "it does not say what holds elsewhere; end it with a limit that has no `where`, such as `; unbounded`",
            )),
        }
    }
}

impl FromStr for Clauses {
    type Err = Error;

    fn from_str(text: &str) -> Result<Clauses> {
        let clauses = Clauses::read(text)?;
        let inherits = clauses.0.iter().any(|clause| clause.inherited().next().is_some());
        if inherits {
            Err(Error::usage(message!("`from` needs the limits of other functions, so it belongs in a <spec> file")))
        } else {
            Ok(clauses)
        }
    }
}

impl fmt::Display for Clauses {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let words = |clause: &LimitClause| {
            clause.words() + &clause.domain().map(|domain| format!(" where {domain}")).unwrap_or_default()
        };
        let text = self.0.iter().map(words).collect::<Vec<_>>().join("; ");
        // A plain number of ULP is written without its unit.
        f.pad(text.strip_suffix(" ulp").filter(|number| parse_decimal(number).is_some()).unwrap_or(&text))
    }
}
