//! What a result must meet. A rule is a list of clauses, each with limits that hold for some of the inputs, together
//! with excuses. It is typed by the user, or looked up in a specification.

pub(crate) mod amount;
pub(crate) mod domain;
mod implies;
mod inherit;
mod reachable;
pub(crate) mod rule;
pub(crate) mod spec;
mod syntax;
pub(crate) mod waivers;
