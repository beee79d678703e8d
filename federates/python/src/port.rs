//! One channel of a port, as reactions see it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lfc_abi::raw;
use pyo3::exceptions::PyAttributeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyTuple, PyType};

use crate::reactor::Turn;
use crate::values::{Kind, Slot};

/// What the channels of a member have in common.
pub(crate) struct Shared {
    pub turn: Arc<Turn>,
    pub codec: Py<PyAny>,
    /// The reactions that may read it, which include those that may set it.
    pub readers: Vec<u32>,
    pub writers: Vec<u32>,
    pub is_mutable: bool,
}

#[pyclass(frozen, module = "lingua_franca")]
pub(crate) struct Port {
    slot: Slot,
    shared: Arc<Shared>,
    /// Its value for the rest of the running reaction, where that is not simply the slot's.
    own: Mutex<Option<Own>>,
}

struct Own {
    value: Py<PyAny>,
    /// Whether it goes to the slot when the reaction ends. Until then, the reaction can fill it.
    is_set: bool,
}

impl Port {
    pub(crate) fn new(slot: Slot, shared: Arc<Shared>) -> Self {
        Self { slot, shared, own: Mutex::default() }
    }

    fn own(&self) -> MutexGuard<'_, Option<Own>> {
        self.own.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn keep(this: &Bound<Self>, value: &Bound<PyAny>, is_set: bool) {
        let old = this.get().own().replace(Own { value: value.clone().unbind(), is_set });
        if old.is_none() {
            this.get().shared.turn.unfinished().push(this.clone().unbind());
        }
    }

    /// Call it at the end of a reaction that has made it unfinished.
    pub(crate) fn finish(&self, py: Python) -> PyResult<()> {
        let own = self.own().take();
        own.filter(|own| own.is_set).map_or(Ok(()), |own| self.store(own.value.bind(py)))
    }

    /// A reaction that may set it is running.
    fn store(&self, value: &Bound<PyAny>) -> PyResult<()> {
        let Shared { turn, codec, .. } = &*self.shared;
        let packed = self.slot.pack(turn.federate.get().raw(), codec, value)?;
        // SAFETY: it is that reaction's turn at the slot.
        unsafe {
            self.slot.store(packed);
            raw::Slot::set_present(self.slot.raw);
        }
        Ok(())
    }

    fn head(&self) -> PyResult<&raw::Slot> {
        self.shared.turn.require(&self.shared.readers, self.slot, "read")?;
        // SAFETY: the federate keeps the slot, and it is the running reaction's turn at it.
        Ok(unsafe { &*self.slot.raw })
    }
}

#[pymethods]
impl Port {
    #[getter]
    fn is_present(&self) -> PyResult<bool> {
        let is_set =
            || self.slot.kind == Kind::Sealed && self.own().as_ref().is_some_and(|it| it.is_set);
        Ok(self.head()?.is_present || is_set())
    }

    #[getter]
    fn value<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        let (port, py) = (this.get(), this.py());
        port.head()?;
        let has_own = port.shared.is_mutable || port.slot.kind == Kind::Sealed;
        if has_own && let Some(own) = &*port.own() {
            return Ok(own.value.bind(py).clone());
        }
        let codec = port.shared.codec.bind(py);
        // SAFETY: `head` has found that it is the running reaction's turn.
        let mut value = unsafe { port.slot.load(codec) }?;
        if port.shared.is_mutable {
            value =
                py.import(intern!(py, "copy"))?.call_method1(intern!(py, "deepcopy"), (value,))?;
        }
        if has_own {
            Self::keep(this, &value, false);
        }
        Ok(value)
    }

    #[setter]
    fn set_value(this: &Bound<Self>, value: Bound<PyAny>) -> PyResult<()> {
        let port = this.get();
        port.head()?;
        if !port.shared.is_mutable {
            let name = port.slot.name();
            return Err(PyAttributeError::new_err(format!(
                "cannot assign to the value of `{name}`; call `set` on an output, or declare a `mutable input`"
            )));
        }
        Self::keep(this, &value, false);
        Ok(())
    }

    fn set(this: &Bound<Self>, value: &Bound<PyAny>) -> PyResult<()> {
        let port = this.get();
        port.shared.turn.require(&port.shared.writers, port.slot, "set")?;
        if port.slot.kind != Kind::Sealed {
            return port.store(value);
        }
        Self::keep(this, value, true);
        Ok(())
    }

    /// Sets it to a new array of this shape, and returns that to be filled.
    #[pyo3(signature = (*shape))]
    fn lend<'py>(
        this: &Bound<'py, Self>,
        shape: Bound<'py, PyTuple>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (Shared { codec, turn, .. }, py) = (&*this.get().shared, this.py());
        let array = codec.bind(py).call_method1(intern!(py, "lend"), (&turn.federate, shape))?;
        Self::set(this, &array).map(|()| array)
    }

    #[getter]
    fn intended_tag<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let raw::Tag { time, microstep } = self.head()?.intended_tag;
        py.import("lingua_franca")?.call_method1("Tag", (time, microstep))
    }

    #[getter]
    fn physical_time_of_arrival(&self) -> PyResult<i64> {
        Ok(self.head()?.physical_time_of_arrival)
    }

    #[getter]
    fn latest<'py>(this: &Bound<'py, Self>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let Self { slot, shared, .. } = this.get();
        this.get().head()?;
        // SAFETY: `head` has found that it is the running reaction's turn.
        slot.has_latest(this.py())
            .then(|| unsafe { slot.load_once(this, &shared.codec) })
            .transpose()
    }

    #[getter]
    fn skipped(&self, py: Python) -> PyResult<u64> {
        self.head().map(|_| self.slot.skipped(py))
    }

    #[getter]
    fn age(&self, py: Python) -> PyResult<Option<i64>> {
        self.head().map(|_| self.slot.age(py))
    }

    /// For annotations, as in `Port[float]`.
    #[classmethod]
    fn __class_getitem__<'py>(
        class: Bound<'py, PyType>,
        _item: Bound<PyAny>,
    ) -> Bound<'py, PyType> {
        class
    }
}
