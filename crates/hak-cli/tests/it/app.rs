//! A plugin author's own `hak`.
