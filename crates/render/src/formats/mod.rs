//! Writing a page's blocks, or a check's results, as the text of a file.

pub(crate) mod html;
pub(crate) mod junit;
pub(crate) mod markdown;
