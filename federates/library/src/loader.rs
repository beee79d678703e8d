//! Loads modules. Each federate gets globals of its own, as it has in a process of its own, so a
//! library that is in use is copied, and the copy is loaded.

use std::ffi::c_void;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;

use lfc_abi::raw;
use lfc_program::library_file;
use lfc_runtime::Module;
use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
use parking_lot::Mutex;
use rustix::fs::{MemfdFlags, memfd_create};

use crate::{bindings, cause_of};

/// The system knows a library by its name, and may keep it loaded for good. Until it lets go, the
/// name must not come to mean another.
static IMAGES: Mutex<Vec<Image>> = Mutex::new(vec![]);

/// A name under which a library can be loaded.
struct Image {
    /// Of the original, which a build may replace.
    identity: [i64; 4],
    path: PathBuf,
    _copy: Option<File>,
    is_in_use: bool,
}

/// Keeps the image with this name in use.
struct Lease(PathBuf);

impl Drop for Lease {
    fn drop(&mut self) {
        // SAFETY: it loads nothing, and so runs no code.
        let is_kept = unsafe { Library::open(Some(&self.0), RTLD_NOW | libc::RTLD_NOLOAD) }.is_ok();
        IMAGES.lock().retain_mut(|image| {
            image.is_in_use &= image.path != self.0;
            is_kept || image.path != self.0
        });
    }
}

/// Where another copy of the runtime is in the program's own scope, as when it imports an FMU of
/// ours, a module must look among its own libraries first.
pub(crate) fn scope() -> i32 {
    let file_of = |address| {
        // SAFETY: zeros are a valid `Dl_info`, and the call only fills it in.
        unsafe {
            let mut found: libc::Dl_info = std::mem::zeroed();
            libc::dladdr(address, &mut found);
            found.dli_fbase
        }
    };
    // SAFETY: it only looks a name up.
    let first = unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"lfrt_main".as_ptr()) };
    let is_ours = first.is_null() || file_of(first) == file_of((&raw const IMAGES).cast());
    if is_ours { RTLD_LOCAL } else { RTLD_LOCAL | libc::RTLD_DEEPBIND }
}

/// `directory` is the output folder.
pub(crate) fn load(directory: &Path, module: &lfc_program::Module) -> Result<Module, String> {
    let libraries = directory.join("lib");
    match &module.binding {
        Some(binding) => bindings::open(&libraries.join(binding), &libraries.join(&module.name)),
        None => load_library(&directory.join(library_file(&module.name))),
    }
}

fn load_library(path: &Path) -> Result<Module, String> {
    let explain = |cause: String| format!("cannot load {}: {cause}", path.display());
    let lease = lease(path).map_err(|error| explain(error.to_string()))?;
    let cause = |error| explain(cause_of(error));
    // SAFETY: the build has made this library, whose `lf_module` is as `lf_runtime.h` says. The lease
    // keeps other federates from it, and ends only after the library is closed.
    unsafe {
        let library = Library::open(Some(&lease.0), RTLD_NOW | scope()).map_err(cause)?;
        let get = library.get::<extern "C" fn() -> *mut c_void>(b"lf_module\0").map_err(cause)?;
        let module = NonNull::new(get()).ok_or_else(|| explain("it has no module".into()))?;
        Module::new(module.cast::<raw::Module>(), (library, lease))
    }
}

fn lease(original: &Path) -> io::Result<Lease> {
    let mut file = File::open(original)?;
    let metadata = file.metadata()?;
    let identity =
        [metadata.dev() as i64, metadata.ino() as i64, metadata.mtime(), metadata.mtime_nsec()];
    let mut images = IMAGES.lock();
    let free = images.iter().position(|it| it.identity == identity && !it.is_in_use);
    let index = free.unwrap_or(images.len());
    if free.is_none() {
        let (mut path, mut copy) = (original.to_owned(), None);
        if images.iter().any(|it| it.identity == identity || it.path == original) {
            let copy = copy.insert(File::from(memfd_create("module.so", MemfdFlags::CLOEXEC)?));
            io::copy(&mut file, copy)?;
            // A debugger would take `self` for its own process.
            path = format!("/proc/{}/fd/{}", std::process::id(), copy.as_raw_fd()).into();
        }
        images.push(Image { identity, path, _copy: copy, is_in_use: false });
    }
    images[index].is_in_use = true;
    Ok(Lease(images[index].path.clone()))
}
