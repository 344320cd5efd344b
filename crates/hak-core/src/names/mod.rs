//! The owner's names for accounts and tokens.

mod book;
mod labels;
mod reading;
mod spelling;

pub use self::book::Names;
pub use self::reading::Named;
pub(crate) use self::spelling::folded;
