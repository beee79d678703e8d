//! Opens the modules that have a binding, as `lf_runtime.h` describes.

use std::ffi::{CStr, CString, OsStr, c_char};
use std::mem::ManuallyDrop;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::ptr::{self, NonNull};

use lfc_abi::raw;
use lfc_runtime::Module;
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};
use parking_lot::Mutex;

use crate::cause_of;
use crate::loader::scope;

type Open =
    unsafe extern "C" fn(*const c_char, *const c_char, *mut *const c_char) -> *mut raw::Module;

pub(crate) fn open(binding: &Path, folder: &Path) -> Result<Module, String> {
    /// The interpreter that was found, if one had to be. Its lock keeps federates from starting two.
    static INTERPRETER: Mutex<Option<CString>> = Mutex::new(None);
    let explain = |cause: String| format!("cannot load {}: {cause}", folder.display());
    let mut interpreter = INTERPRETER.lock();
    let library = keep(binding.as_os_str(), scope()).or_else(|_| {
        *interpreter = Some(load_interpreter(folder)?);
        keep(binding.as_os_str(), scope())
    });
    let (library, mut error) = (library.map_err(explain)?, ptr::null());
    let folder = CString::new(folder.as_os_str().as_bytes()).expect("a path holds no NUL");
    // SAFETY: the build has put the binding there, whose function is as the header says.
    unsafe {
        let open = library.get::<Open>(b"lf_open_module\0").map_err(cause_of).map_err(explain)?;
        let module =
            open(folder.as_ptr(), interpreter.as_deref().unwrap_or_default().as_ptr(), &mut error);
        let module = NonNull::new(module);
        Module::new(
            module.ok_or_else(|| explain(CStr::from_ptr(error).to_string_lossy().into()))?,
            (),
        )
    }
}

/// Loads a library for good.
fn keep(path: &OsStr, scope: i32) -> Result<ManuallyDrop<Library>, String> {
    // SAFETY: it is the program's binding, or the interpreter that its user has chosen.
    unsafe { Library::open(Some(path), RTLD_NOW | scope) }.map(ManuallyDrop::new).map_err(cause_of)
}

fn load_interpreter(folder: &Path) -> Result<CString, String> {
    let found = Command::new(folder.join("find-interpreter")).stdin(Stdio::null()).output();
    let found = found.map_err(|error| format!("cannot look for its interpreter: {error}"))?;
    match Vec::from_iter(found.stdout.split(|&byte| byte == b'\n'))[..] {
        [library, interpreter, []] if found.status.success() => {
            keep(OsStr::from_bytes(library), RTLD_GLOBAL)?;
            CString::new(interpreter).map_err(|error| error.to_string())
        }
        _ => {
            Err(String::from_utf8_lossy(&found.stderr).trim().trim_start_matches("error: ").into())
        }
    }
}
