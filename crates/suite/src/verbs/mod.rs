//! One module for each verb.

pub(crate) mod check;
pub(crate) mod init;
pub(crate) mod lock;
