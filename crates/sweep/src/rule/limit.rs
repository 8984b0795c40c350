//! Limits as users and specifications write them: `2^-11 absolute where abs(x) <= pi; undefined`.

use super::domain::{Domain, Variables};
use super::even_bound;
use super::inherit::Inherited;
use lastbit_error::{Error, Result};
use lastbit_float::names;
use lastbit_oracle::rug::Rational;
use lastbit_oracle::rug::float::Round;
use lastbit_oracle::{Enclosure, Expression, Interval, parse_decimal};
use std::{fmt, str::FromStr};

const MAX_CLAUSES: usize = 32;

/// A number as the user wrote it, exactly: 0.1 is one tenth.
#[derive(Clone, Debug, PartialEq)]
pub struct Decimal {
    text: String,
    pub(crate) exact: Rational,
}

impl FromStr for Decimal {
    type Err = Error;

    fn from_str(text: &str) -> Result<Decimal> {
        let exact = parse_decimal(text.trim()).filter(|exact| *exact >= 0 && *exact <= 1e100);
        let exact = exact
            .ok_or_else(|| Error::usage(format!("`{text}` is not a decimal number from 0 to 1e100, such as 0.5")))?;
        Ok(Decimal { text: text.trim().to_owned(), exact })
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Decimal) -> Option<std::cmp::Ordering> {
        self.exact.partial_cmp(&other.exact)
    }
}

impl Decimal {
    pub(crate) fn bracket(&self) -> [f64; 2] {
        [Round::Down, Round::Up].map(|round| even_bound(&self.exact, round))
    }
}

/// What a limit bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// The ULP error.
    Ulp,
    /// The absolute error.
    Absolute,
    /// The relative error.
    Relative,
    /// The steps from the correctly rounded result.
    Steps,
    /// The result's own magnitude.
    Magnitude,
}

impl Measure {
    pub(crate) const ALL: [(&str, Measure); 5] = [
        ("ulp", Measure::Ulp),
        ("absolute", Measure::Absolute),
        ("relative", Measure::Relative),
        ("steps", Measure::Steps),
        ("magnitude", Measure::Magnitude),
    ];

    /// The word after an amount of it.
    pub fn name(self) -> &'static str {
        Measure::ALL[self as usize].0
    }
}

/// A bound, which may depend on the arguments. Where it is negative or no real number, it is 0.
#[derive(Clone, Debug)]
pub struct Amount {
    pub(crate) expression: Expression,
    /// Whether the bound itself is too much.
    is_strict: bool,
}

impl FromStr for Amount {
    type Err = Error;

    fn from_str(text: &str) -> Result<Amount> {
        let strict = text.strip_prefix("under ");
        let amount = Amount { expression: Expression::new(strict.unwrap_or(text))?, is_strict: strict.is_some() };
        let constant = amount.is_constant().then(|| amount.expression.enclose(|_| Interval::exactly(0.0), 63));
        match constant.is_none_or(|value| value.is_some_and(|value| value.low.value >= 0 && value.outer().0 <= 1e100)) {
            true => Ok(amount),
            false => Err(Error::usage(format!("`{text}` is not a number from 0 to 1e100, such as 0.5"))),
        }
    }
}

impl Amount {
    pub(crate) fn is_constant(&self) -> bool {
        self.expression.variables().is_empty()
    }

    fn enclose(&self, variables: &Variables, precision: u32) -> Enclosure {
        let value = variables.enclose(&self.expression, precision)?;
        if !value.is_real() || value.below(&0) { Some(Interval::exactly(0.0)) } else { Some(value) }
    }

    /// An error up to the first is within it for all of these inputs, and one above the second for none.
    pub(crate) fn bracket(&self, variables: &Variables) -> [f64; 2] {
        let Some(value) = self.enclose(variables, 63) else { return [-1.0, f64::INFINITY] };
        let low = even_bound(&value.low.value, Round::Down);
        [
            if self.is_strict { low.next_down().next_down() } else { low },
            even_bound(&value.high.value, Round::Up).max(0.0),
        ]
    }

    /// The same, without its end.
    pub(crate) fn strict(&self) -> Amount {
        Amount { is_strict: true, ..self.clone() }
    }

    /// Whether `error` is within it, if that is certain.
    pub(crate) fn admits(&self, error: &Interval, variables: &Variables, precision: u32) -> Option<bool> {
        let bound = self.enclose(variables, precision)?;
        let is_below = |a: &Interval, b: &Interval| a.below(&b.low.value) || b.above(&a.high.value);
        let (lesser, greater) = if self.is_strict { (error, &bound) } else { (&bound, error) };
        let holds = if is_below(lesser, greater) {
            Some(true)
        } else {
            (lesser.low.value >= greater.high.value).then_some(false)
        };
        holds.map(|holds| holds == self.is_strict)
    }
}

/// One way for a result to be accurate enough.
#[derive(Clone, Debug)]
pub enum Limit {
    /// At most so much of a measure.
    Within(Measure, Amount),
    /// Equal in bits to the exact value rounded once.
    CorrectlyRounded,
    /// Either float beside the exact value, or that value if the format holds it.
    Faithful,
    /// An infinity of the exact value's sign.
    Infinity,
    /// NaN, even where a number is due.
    Nan,
    /// From one formula's value to another's, each rounded once. A zero may have either sign.
    Between(Box<[Expression; 2]>),
    /// No worse than a formula, each of whose operations errs as it may.
    Inherited(Inherited),
}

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
                Err(error) => Err(Error::usage(format!(
                    "{error}, nor `cr` or `faithful`, nor an amount before `ulp`, `steps`, `absolute` or `relative`"
                ))),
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

/// The limits on some inputs.
#[derive(Clone, Debug)]
pub struct Clause {
    pub(crate) domain: Option<Domain>,
    /// Any one of them will do. With none, errors are only measured.
    pub limits: Vec<Limit>,
    /// Whether even a special mismatch is excused, where the arguments are finite.
    pub(crate) is_undefined: bool,
    /// Whether one is excused where they are not finite, too.
    pub(crate) allows_anything: bool,
}

impl Clause {
    fn read(text: &str) -> Result<Clause> {
        let (limits, domain) =
            text.split_once(" where ").map_or((text, None), |(limits, domain)| (limits, Some(domain)));
        let allows_anything = limits.trim() == "anything";
        let is_undefined = allows_anything || limits.trim() == "undefined";
        let each = limits.split(" or ").filter(|_| !is_undefined && limits.trim() != "unbounded");
        Ok(Clause {
            domain: domain.map(str::parse).transpose()?,
            limits: each.map(str::parse).collect::<Result<_, _>>()?,
            is_undefined,
            allows_anything,
        })
    }

    /// Its condition, unless it holds for whatever inputs are left.
    pub fn domain(&self) -> Option<&str> {
        self.domain.as_ref().map(|domain| domain.text.as_str())
    }

    /// Its limits, as they are written.
    pub fn words(&self) -> String {
        match self.limits.as_slice() {
            [] if self.allows_anything => "anything".into(),
            [] => if self.is_undefined { "undefined" } else { "unbounded" }.into(),
            limits => limits.iter().map(Limit::to_string).collect::<Vec<_>>().join(" or "),
        }
    }

    /// Whether its limits are the same for every input.
    pub(crate) fn is_flat(&self) -> bool {
        self.expressions().all(|expression| expression.variables().is_empty()) && self.inherited().next().is_none()
    }

    /// The formulas of its amounts, and of the ends of its ranges.
    fn expressions(&self) -> impl Iterator<Item = &Expression> {
        self.limits.iter().flat_map(|limit| match limit {
            Limit::Within(_, amount) => std::slice::from_ref(&amount.expression),
            Limit::Between(ends) => ends.as_slice(),
            _ => &[],
        })
    }

    /// Whether it bounds the result's magnitude, which a zero of either sign meets.
    pub(crate) fn bounds_magnitude(&self) -> bool {
        self.amounts().any(|(measure, _)| measure == Measure::Magnitude)
    }

    pub(crate) fn amounts(&self) -> impl Iterator<Item = (Measure, &Amount)> {
        self.limits.iter().filter_map(|limit| {
            if let Limit::Within(measure, amount) = limit { Some((*measure, amount)) } else { None }
        })
    }

    pub(crate) fn inherited(&self) -> impl Iterator<Item = &Inherited> {
        self.limits
            .iter()
            .filter_map(|limit| if let Limit::Inherited(inherited) = limit { Some(inherited) } else { None })
    }

    /// Which it may excuse: 0 for none, 1 for those at finite arguments, and 2 for any.
    fn special_mismatches_excused(&self) -> u8 {
        let names_results = self.limits.iter().any(|limit| matches!(limit, Limit::Nan | Limit::Between(_)));
        if self.allows_anything || names_results { 2 } else { self.is_undefined.into() }
    }

    /// The letters of the arguments that it speaks of.
    pub(crate) fn variables(&self) -> impl Iterator<Item = char> {
        let own = self.expressions().chain(self.domain.iter().flat_map(Domain::expressions));
        let inherited = self.inherited().flat_map(|inherited| inherited.formula.variables().chars());
        own.flat_map(|expression| expression.variables().chars()).chain(inherited.filter(|&letter| letter != 'f'))
    }
}

/// Clauses, with `;` between them. The first whose domain holds an input judges it.
#[derive(Clone, Debug)]
pub struct Clauses(pub(crate) Vec<Clause>);

impl Clauses {
    /// Reads any, even those that only a specification can complete.
    pub fn read(text: &str) -> Result<Clauses> {
        let text = text.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
        let clauses = text.split(';').take(MAX_CLAUSES + 1).map(Clause::read).collect::<Result<Vec<_>, _>>()?;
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

impl Limit {
    fn implies(&self, other: &Limit, is_nearest: bool) -> bool {
        let value =
            |amount: &Amount| amount.expression.to_string().parse::<Decimal>().ok().filter(|_| !amount.is_strict);
        let is_at_least = |amount: &Amount, least: Option<Decimal>| least.is_some() && value(amount) >= least;
        match (self, other) {
            _ if self.to_string() == other.to_string() => true,
            (Limit::Within(own, less), Limit::Within(measure, more)) => {
                own == measure && is_at_least(more, value(less))
            }
            (Limit::CorrectlyRounded, Limit::Within(Measure::Ulp, more)) => {
                is_at_least(more, if is_nearest { "0.5" } else { "1" }.parse().ok())
            }
            (Limit::CorrectlyRounded, Limit::Faithful | Limit::Within(Measure::Steps, _)) => true,
            _ => false,
        }
    }
}

impl Clauses {
    /// Whether every result that meets it can be shown to meet `other`.
    pub fn implies(&self, other: &Clauses, is_nearest: bool) -> bool {
        let implies = |own: &Clause, other: &Clause| match other.limits.as_slice() {
            [] => other.special_mismatches_excused() >= own.special_mismatches_excused(),
            any => {
                !own.limits.is_empty()
                    && own.limits.iter().all(|limit| any.iter().any(|other| limit.implies(other, is_nearest)))
            }
        };
        match self.0.iter().map(Clause::domain).eq(other.0.iter().map(Clause::domain)) {
            true => self.0.iter().zip(&other.0).all(|(own, other)| implies(own, other)),
            false => self.0.iter().all(|own| other.0.iter().all(|other| implies(own, other))),
        }
    }
}

impl FromStr for Clauses {
    type Err = Error;

    fn from_str(text: &str) -> Result<Clauses> {
        let clauses = Clauses::read(text)?;
        let inherits = clauses.0.iter().any(|clause| clause.inherited().next().is_some());
        if inherits {
            Err(Error::usage("`from` needs the limits of other functions, so it belongs in a --spec file"))
        } else {
            Ok(clauses)
        }
    }
}

impl fmt::Display for Clauses {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let words = |clause: &Clause| {
            clause.words() + &clause.domain().map(|domain| format!(" where {domain}")).unwrap_or_default()
        };
        let text = self.0.iter().map(words).collect::<Vec<_>>().join("; ");
        f.pad(text.strip_suffix(" ulp").filter(|number| parse_decimal(number).is_some()).unwrap_or(&text))
    }
}
