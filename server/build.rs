//! Rebuilds when embedded data changes, and hashes the code from which cached signatures derive.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=grammars");
    println!("cargo::rerun-if-changed=server/catalogue");
    let mut hasher = DefaultHasher::new();
    hash_tree(Path::new("grammars/survey"), &mut hasher)?;
    for module in [
        "text", "format", "mask", "model", "writer", "failure", "survey", "job", "issues",
    ] {
        println!("cargo::rerun-if-changed=server/src/{module}");
        hash_tree(&Path::new("server/src").join(module), &mut hasher)?;
    }
    println!("cargo::rustc-env=RANKLENS_READER_HASH={}", hasher.finish());
    Ok(())
}

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> std::io::Result<()> {
    if path.is_file() {
        std::fs::read(path)?.hash(hasher);
        return Ok(());
    }
    let mut entries: Vec<_> = path
        .read_dir()?
        .flatten()
        .map(|entry| entry.path())
        .collect();
    entries.sort();
    entries
        .iter()
        .try_for_each(|entry| hash_tree(entry, hasher))
}
