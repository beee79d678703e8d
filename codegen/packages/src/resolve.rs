//! Follows dependencies from a manifest. A program has one package of each name: the one that is named
//! nearest to its own manifest, which must then suit all that ask for it.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};

use lfc_backend::{Disk, cannot};
use lfc_compiler::frontend::manifest::{Dependency, FETCHED, MANIFEST, Manifest, Origin};
use lfc_model::{Diagnostic, Severity, Sources};

use crate::installed::{self, Found};
use crate::lock::{LOCK_FILE, Lock, Pin};
use crate::{download, tree};

const MOST_PACKAGES: usize = 1_000;

/// What to do about the lock file.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// Keep its pins, and add those that are missing.
    Usual,
    /// Fail if it would have to change.
    Locked,
    /// Pin every package anew.
    Update,
}

struct Package {
    /// The one that chose it.
    asked: Dependency,
    manifest: Option<Manifest>,
    /// If it has been downloaded, or lies in one that has, the folder that its paths must stay in.
    within: Option<PathBuf>,
}

struct Resolver<'a> {
    folder: PathBuf,
    mode: Mode,
    old: Lock,
    pins: BTreeMap<String, Pin>,
    sources: &'a mut Sources,
    report: &'a mut Vec<Diagnostic>,
}

/// Gives `None` after adding an error to `report`. With everything in place, it uses no network.
pub fn fetch(
    root: &Manifest,
    mode: Mode,
    sources: &mut Sources,
    report: &mut Vec<Diagnostic>,
) -> Option<()> {
    if root.dependencies.is_empty()
        && ![LOCK_FILE, FETCHED].iter().any(|it| root.root.join(it).exists())
    {
        return Some(());
    }
    let outcome = Lock::read(&root.root).and_then(|old| {
        let folder = root.root.join(FETCHED);
        Resolver { folder, mode, old, pins: BTreeMap::new(), sources, report }.resolve(root)
    });
    outcome.map_err(|error| report.push(error)).ok()
}

impl Resolver<'_> {
    fn resolve(mut self, root: &Manifest) -> Result<(), Diagnostic> {
        let _lock = lfc_backend::lock(&self.folder)?;
        let mut packages = BTreeMap::<String, Package>::new();
        let wishes = |of: &Manifest, within: &Option<PathBuf>| {
            Vec::from_iter(
                of.dependencies.iter().map(|it| (it.clone(), of.root.clone(), within.clone())),
            )
        };
        let mut pending = VecDeque::from(wishes(root, &None));
        while let Some((wish, from, within)) = pending.pop_front() {
            let (name, span) = (wish.name.text.clone(), wish.name.span);
            if packages.len() == MOST_PACKAGES {
                let message = format!("a program can have at most {MOST_PACKAGES} packages");
                return Err(Diagnostic::error(message).at(span));
            }
            if !packages.contains_key(&name) {
                let package =
                    self.obtain(&wish, &from, within).map_err(|error| match error.labels[..] {
                        [] => Diagnostic {
                            message: format!("cannot fetch `{name}`: {}", error.message),
                            ..error
                        }
                        .at(span),
                        _ => error,
                    })?;
                pending.extend(package.manifest.iter().flat_map(|it| wishes(it, &package.within)));
                packages.insert(name.clone(), package);
            }
            check_version(&wish, &packages[&name])?;
        }
        check_cycles(root, &packages)?;

        installed::prune(&self.folder, |place| packages.keys().any(|name| place.ends_with(name)))?;
        match Lock::of(self.pins) {
            new if new == self.old => Ok(()),
            _ if self.mode == Mode::Locked => Err(out_of_date()),
            new => new.write(&root.root),
        }
    }

    /// `from` is the folder of the manifest that asks for it.
    fn obtain(
        &mut self,
        wish: &Dependency,
        from: &Path,
        within: Option<PathBuf>,
    ) -> Result<Package, Diagnostic> {
        let place = self.folder.join(&wish.name.text);
        let within = match (installed::look_at(&place)?, &wish.origin) {
            (Found::Edited, _) => {
                let error = Diagnostic::error(format!(
                    "`{}` has been edited since it was fetched",
                    place.display()
                ));
                return Err(
                    error.help("remove it, or move it elsewhere and depend on it with `path`")
                );
            }
            (Found::Foreign, _) => {
                let warning =
                    Diagnostic::warning(format!("`{}` is used as it is", place.display()));
                let warning = warning.label(wish.name.span, "lfc-multi did not fetch it");
                self.report.push(warning.help("remove it to have this one fetched and pinned"));
                self.pins.extend(
                    self.old
                        .package
                        .get_key_value(&wish.name.text)
                        .map(|(k, v)| (k.clone(), v.clone())),
                );
                None
            }
            (_, Origin::Path) => {
                installed::put_link(&place, &local(wish, from, within.as_deref())?)?;
                within
            }
            (found, _) => {
                self.install(wish, (from, within.as_deref()), &place, found)?;
                Some(place.canonicalize().map_err(cannot("open", &place))?)
            }
        };
        let (path, mut found) = (place.join(MANIFEST), vec![]);
        let manifest =
            path.exists().then(|| Manifest::read(&path, &Disk, self.sources, &mut found)).flatten();
        // The user cannot mend the warnings of another's manifest.
        found.into_iter().find(Diagnostic::is_error).map_or(Ok(()), Err)?;
        Ok(Package { asked: wish.clone(), manifest, within })
    }

    fn install(
        &mut self,
        wish: &Dependency,
        (from, within): (&Path, Option<&Path>),
        place: &Path,
        found: Found,
    ) -> Result<(), Diagnostic> {
        let (name, source) = (&wish.name.text, describe(wish));
        let pinned = self
            .old
            .package
            .get(name)
            .filter(|it| it.source == source && self.mode != Mode::Update);
        let is_in_place = |pin: &Pin| matches!(&found, Found::Copy(it) if *it == pin.checksum);
        let is_stored = |pin: &Pin| {
            download::stored(&pin.checksum)
                .and_then(|it| tree::checksum(&it))
                .is_ok_and(|it| it == pin.checksum)
        };
        let pin = match pinned {
            Some(pin) if is_in_place(pin) || is_stored(pin) => pin.clone(),
            None if self.mode == Mode::Locked => return Err(out_of_date().at(wish.name.span)),
            _ => {
                let is_url = wish.place.text.contains(':');
                let url = if is_url {
                    wish.place.text.clone()
                } else {
                    local(wish, from, within)?.display().to_string()
                };
                let (checksum, revision) = match &wish.origin {
                    Origin::Git(chosen) => {
                        let exact = pinned.and_then(|it| Some(("rev", it.revision.as_deref()?)));
                        let chosen = exact.or(chosen.as_ref().map(|(key, it)| (*key, it.as_str())));
                        download::from_git(&url, chosen)
                            .map(|(sum, revision)| (sum, Some(revision)))?
                    }
                    _ => (download::tarball(&url)?, None),
                };
                if let Some(Pin { checksum: expected, .. }) =
                    pinned.filter(|it| it.checksum != checksum)
                {
                    let error = Diagnostic::error(format!(
                        "its checksum differs from that in `{LOCK_FILE}`"
                    ));
                    let error =
                        error.note(format!("it was {expected}")).note(format!("it is {checksum}"));
                    return Err(
                        error.help("if you trust the change, run `lfc-multi fetch --update`")
                    );
                }
                let at =
                    revision.as_ref().map(|it| format!(" at {}", &it[..12])).unwrap_or_default();
                self.report.push(Diagnostic::new(Severity::Note, format!("fetched `{name}`{at}")));
                Pin { source, revision, checksum }
            }
        };
        if !is_in_place(&pin) {
            installed::put_copy(place, &download::stored(&pin.checksum)?, &pin.checksum)?;
        }
        self.pins.insert(name.clone(), pin);
        Ok(())
    }
}

fn out_of_date() -> Diagnostic {
    let error = Diagnostic::error(format!("`{LOCK_FILE}` does not match the manifest"));
    error.help("run `lfc-multi fetch` with no `--locked`")
}

/// Of a dependency whose place is a path.
fn local(wish: &Dependency, from: &Path, within: Option<&Path>) -> Result<PathBuf, Diagnostic> {
    let path = from.join(wish.place.text.replace('\\', "/"));
    let real =
        path.canonicalize().map_err(|error| cannot("open", &path)(error).at(wish.place.span))?;
    match within.is_none_or(|it| real.starts_with(it)) {
        true if wish.origin == Origin::Path && !real.is_dir() => {
            Err(Diagnostic::error("this is not a folder").at(wish.place.span))
        }
        true => Ok(real),
        false => Err(Diagnostic::error("this path leaves the package").at(wish.place.span)),
    }
}

fn describe(Dependency { origin, place, .. }: &Dependency) -> String {
    match origin {
        Origin::Git(None) => format!("git {place}"),
        Origin::Git(Some((key, value))) => format!("git {place} {key} {value}"),
        Origin::Tarball => format!("tarball {place}"),
        Origin::Path => format!("path {place}"),
    }
}

fn check_version(
    wish: &Dependency,
    Package { asked, manifest, .. }: &Package,
) -> Result<(), Diagnostic> {
    let (name, version) = (&wish.name, manifest.as_ref().and_then(|it| it.version.as_ref()));
    let is_chooser = asked.name.span == name.span;
    let (problem, span) = match (&wish.versions, version) {
        (Some((wanted, _)), Some(version)) if wanted.matches(version) => return Ok(()),
        (Some((wanted, _)), None) if wanted.comparators.is_empty() => return Ok(()),
        (Some((wanted, span)), Some(version)) => {
            (format!("`{name}` is at {version}, but {wanted} is needed"), *span)
        }
        (Some((wanted, span)), None) => {
            (format!("`{name}` states no version, but {wanted} is needed"), *span)
        }
        // The program's own manifest has the last word. Between others, nothing says which will do.
        (None, _) if is_chooser || asked.name.span.source.index() == 0 => return Ok(()),
        (None, _) if describe(asked) == describe(wish) => return Ok(()),
        (None, _) => (format!("two packages want `{name}` from different places"), wish.place.span),
    };
    let error = Diagnostic::error(problem).at(span);
    Err(match is_chooser {
        true => error,
        false => (error.label(asked.place.span, "it is taken from here")).help(format!(
            "a program has one `{name}`; name one that suits all in your own manifest"
        )),
    })
}

fn check_cycles(root: &Manifest, packages: &BTreeMap<String, Package>) -> Result<(), Diagnostic> {
    fn visit<'a>(
        manifest: &'a Manifest,
        packages: &'a BTreeMap<String, Package>,
        (path, cleared): (&mut Vec<&'a str>, &mut Vec<&'a str>),
    ) -> Result<(), Diagnostic> {
        for Dependency { name, .. } in &manifest.dependencies {
            if let Some(start) = path.iter().position(|it| *it == name.text) {
                let message = format!(
                    "packages depend on each other: {} -> {name}",
                    path[start..].join(" -> ")
                );
                return Err(Diagnostic::error(message).at(name.span));
            }
            if let Some(next) =
                packages[&name.text].manifest.as_ref().filter(|_| !cleared.contains(&&*name.text))
            {
                path.push(&name.text);
                visit(next, packages, (path, cleared))?;
                cleared.extend(path.pop());
            }
        }
        Ok(())
    }
    visit(root, packages, (&mut vec![], &mut vec![]))
}
