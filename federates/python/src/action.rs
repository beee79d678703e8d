//! An action, as reactions and the user's threads see it.

use std::ptr;
use std::sync::Arc;

use lfc_abi::raw;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyType;

use crate::reactor::Turn;
use crate::values::{Slot, nanoseconds};

#[pyclass(frozen, module = "lingua_franca")]
pub(crate) struct Action {
    pub slot: Slot,
    pub turn: Arc<Turn>,
    pub codec: Py<PyAny>,
    /// The reactions that may read it.
    pub readers: Vec<u32>,
}

impl Action {
    fn head(&self) -> PyResult<&raw::Slot> {
        self.turn.require(&self.readers, self.slot, "read")?;
        // SAFETY: the federate keeps the slot, and it is the running reaction's turn at it.
        Ok(unsafe { &*self.slot.raw })
    }
}

#[pymethods]
impl Action {
    #[getter]
    fn is_present(&self) -> PyResult<bool> {
        Ok(self.head()?.is_present)
    }

    #[getter]
    fn value<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        // SAFETY: `head` has found that it is the running reaction's turn.
        self.head()?.has_value.then(|| unsafe { self.slot.load(self.codec.bind(py)) }).transpose()
    }

    #[getter]
    fn latest<'py>(this: &Bound<'py, Self>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let Self { slot, codec, .. } = this.get();
        let has_value = this.get().head()?.length > 0;
        // SAFETY: `head` has found that it is the running reaction's turn.
        let load = || unsafe { slot.load_once(this, codec) };
        (slot.has_latest(this.py()) && has_value).then(load).transpose()
    }

    #[getter]
    fn skipped(&self, py: Python) -> PyResult<u64> {
        self.head().map(|_| self.slot.skipped(py))
    }

    #[getter]
    fn age(&self, py: Python) -> PyResult<Option<i64>> {
        self.head().map(|_| self.slot.age(py))
    }

    /// Any thread may call it.
    #[pyo3(signature = (delay = 0, value = None))]
    fn schedule(
        &self,
        py: Python,
        #[pyo3(from_py_with = nanoseconds)] delay: i64,
        value: Option<Bound<PyAny>>,
    ) -> PyResult<()> {
        if delay < 0 {
            let name = self.slot.name();
            return Err(PyValueError::new_err(format!(
                "`{name}` was given the negative delay {delay} ns"
            )));
        }
        let federate = self.turn.federate.get().raw();
        let packed =
            value.map(|value| self.slot.pack(federate, &self.codec, &value)).transpose()?;
        py.detach(move || {
            let (inline, token) = packed
                .as_ref()
                .map_or((ptr::null(), ptr::null_mut()), |it| (&raw const it.inline, it.token));
            // SAFETY: the federate keeps the slot, the bytes are of its kind, and the token is new.
            unsafe {
                raw::lfrt_schedule(
                    self.slot.raw,
                    delay,
                    inline.cast(),
                    packed.is_some().into(),
                    token,
                )
            };
        });
        Ok(())
    }

    /// For annotations, as in `Action[float]`.
    #[classmethod]
    fn __class_getitem__<'py>(
        class: Bound<'py, PyType>,
        _item: Bound<PyAny>,
    ) -> Bound<'py, PyType> {
        class
    }
}
