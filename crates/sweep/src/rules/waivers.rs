//! The excuses that a user can give by name.

use lastbit_error::Result;
use lastbit_float::names;

/// Which departures from the exact value are excused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Waivers {
    /// Subnormal results and inputs that are taken as zero.
    pub ftz: bool,
    /// A zero of the wrong sign.
    pub zero_sign: bool,
    /// Any result where an argument, or the result that is due, is infinite or NaN.
    pub non_finite: bool,
}

/// Picks one of the switches.
type Switch = fn(&mut Waivers) -> &mut bool;

const SWITCHES: [(&str, Switch); 3] = [
    ("ftz", |waivers| &mut waivers.ftz),
    ("zero-sign", |waivers| &mut waivers.zero_sign),
    ("non-finite", |waivers| &mut waivers.non_finite),
];

impl Waivers {
    /// Adds those in a list such as `ftz,zero-sign`.
    pub fn add(&mut self, list: &str) -> Result<()> {
        for name in list.split(',') {
            let switch = names::choose("waiver", name, &SWITCHES)?;
            *switch(self) = true;
        }
        Ok(())
    }

    /// The names of those that hold.
    pub fn names(mut self) -> impl Iterator<Item = &'static str> {
        SWITCHES.into_iter().filter(move |(_, switch)| *switch(&mut self)).map(|(name, _)| name)
    }
}
