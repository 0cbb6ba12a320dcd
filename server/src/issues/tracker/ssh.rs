//! From the host in an SSH remote, which is often an alias, to the host of the tracker's web pages.

use std::path::Path;

use glob::Pattern;

const PUBLIC_HOSTS: [&str; 2] = ["github.com", "gitlab.com"];
/// How deep files may include each other.
const MOST_DEPTH: u8 = 4;

pub(super) fn web_host(alias: &str) -> String {
    let alias = alias.to_ascii_lowercase();
    if PUBLIC_HOSTS.contains(&alias.as_str()) {
        return alias;
    }
    // `ssh -G` would know too, but it runs the commands of `Match exec`.
    let configured = std::env::home_dir().and_then(|home| {
        let folder = home.join(".ssh");
        host_name(&folder, &folder.join("config"), &alias, MOST_DEPTH)
    });
    let host = match configured {
        // For a real name, `HostName` tends to be a tunnel or a gateway that serves no pages.
        Some(host) if public_host(&host).is_some() || !is_domain(&alias) => host,
        _ => without_suffix(&alias).to_owned(),
    };
    public_host(&host).map_or(host, str::to_owned)
}

/// `ssh.github.com` and `altssh.gitlab.com` serve SSH on port 443.
fn public_host(host: &str) -> Option<&'static str> {
    let is_under = |public: &&str| format!(".{host}").ends_with(&format!(".{public}"));
    PUBLIC_HOSTS.into_iter().find(is_under)
}

fn is_domain(name: &str) -> bool {
    name.contains('.') && without_suffix(name) == name
}

/// No domain ends like `github.com-work`.
fn without_suffix(name: &str) -> &str {
    let last_label = name
        .rfind('.')
        .filter(|&dot| !name[dot..].starts_with(".xn--"));
    let end = last_label.and_then(|dot| Some(dot + name[dot..].find(['-', '_'])?));
    &name[..end.unwrap_or(name.len())]
}

/// The first `HostName` that holds for the alias.
fn host_name(folder: &Path, file: &Path, alias: &str, depth: u8) -> Option<String> {
    let config = super::config::read(file)?;
    let fits = |pattern: &str| {
        Pattern::new(&pattern.to_ascii_lowercase()).is_ok_and(|pattern| pattern.matches(alias))
    };
    let mut applies = true;
    config.lines().find_map(|line| {
        let words = line
            .split([' ', '\t', '=', '"'])
            .filter(|it| !it.is_empty());
        let words: Vec<_> = words.take_while(|it| !it.starts_with('#')).collect();
        let (keyword, values) = words.split_first()?;
        match keyword.to_ascii_lowercase().as_str() {
            "host" => {
                let mut excluded = values.iter().filter_map(|it| it.strip_prefix('!'));
                applies = values.iter().any(|it| fits(it)) && !excluded.any(fits);
            }
            "match" => applies = false,
            "hostname" if applies => {
                return Some(values.first()?.replace("%h", alias).to_ascii_lowercase());
            }
            "include" if applies && depth > 0 => {
                let paths = values.iter().map(|it| folder.join(it.replace("~/", "../")));
                let files = paths.filter_map(|path| glob::glob(path.to_str()?).ok());
                let mut files = files.flatten().flatten();
                return files.find_map(|file| host_name(folder, &file, alias, depth - 1));
            }
            _ => {}
        }
        None
    })
}
