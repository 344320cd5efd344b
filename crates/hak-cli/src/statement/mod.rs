//! A statement as the command and the console both ask for it and show it.

mod csv;
mod period;
mod table;

pub(crate) use self::csv::csv;
pub(crate) use self::period::Period;
pub(crate) use self::table::{differences, table};
