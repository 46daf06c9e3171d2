//! The native module of the Python package. It converts values and calls the `threadfold` crate.

mod compactor;
mod encode;
mod errors;
mod hooks;
mod settings;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::compactor::{Compacted, Compactor, count, recall_tools};
    #[pymodule_export]
    use crate::encode::Json;
    #[pymodule_export]
    use crate::hooks::{close_hooks, forget_running_hooks};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn main(py: Python, args: Vec<OsString>) -> u8 {
        py.detach(|| threadfold_cli::main(args))
    }
}
