//! The kit's errors as Python's exceptions.

use hedera_agent_kit::Error;
use pyo3::PyErr;

pyo3::import_exception!(hak_agent_kit.errors, HakError);

pub(crate) fn raised(error: Error) -> PyErr {
    HakError::new_err((error.code().to_owned(), error.to_string()))
}
