//! How sync reaches a tracker: TLS, proxies and SSH remotes.

use std::process::Command;

use super::mock::{Mock, TOKEN, summary};
use super::{assert_has, complaint};
use crate::network::{LAB_HOST, Proxy, Tls};
use crate::sandbox::Sandbox;

/// A tracker that is known as [`LAB_HOST`], behind TLS and a proxy.
pub(super) struct Lab {
    pub mock: Mock,
    pub sandbox: Sandbox,
    tls: Tls,
    proxy: Proxy,
}

impl Lab {
    pub(super) fn with_issues(count: u64) -> Self {
        let (mock, sandbox) = (Mock::with_issues(count), Sandbox::new());
        let tls = Tls::before(&mock.host, &sandbox);
        let proxy = Proxy::to(&tls.host);
        Self {
            mock,
            sandbox,
            tls,
            proxy,
        }
    }

    pub(super) fn sync(&self) -> Command {
        let mut command = self.mock.command(&self.sandbox);
        command
            .envs([("GH_HOST", LAB_HOST), ("GITLAB_HOST", LAB_HOST)])
            .env("SSL_CERT_FILE", &self.tls.authority)
            .env("HTTPS_PROXY", &self.proxy.host);
        command
    }
}

fn lab_project() -> String {
    format!("github:{LAB_HOST}/lab/solver")
}

#[test]
fn a_certificate_is_trusted_only_where_the_system_knows_its_authority() {
    let Lab {
        mock, sandbox, tls, ..
    } = Lab::with_issues(2);
    let sync = || {
        let mut command = mock.command(&sandbox);
        command
            .env("GH_HOST", &tls.host)
            .arg(format!("github:https://{}/lab/solver", tls.host));
        command
    };
    assert_has(
        &complaint(&sync().output().unwrap()),
        "name its certificate authority with SSL_CERT_FILE or SSL_CERT_DIR",
    );
    assert!(mock.take_requests().is_empty());

    for (variable, path) in [
        ("SSL_CERT_DIR", tls.authority.parent().unwrap()),
        ("SSL_CERT_FILE", &tls.authority),
    ] {
        let output = sync().arg("--full").env(variable, path).output();
        assert_has(&summary(&output.unwrap()), "fetched 2 issues");
        assert_eq!(mock.take_requests()[0].token(), Some(TOKEN));
    }
}

#[test]
fn a_certificate_for_another_host_is_refused() {
    let lab = Lab::with_issues(1);
    let output = lab.sync().arg("github:other.example/lab/solver").output();
    assert_has(&complaint(&output.unwrap()), "not valid for name");
    assert!(lab.mock.take_requests().is_empty());
}

#[test]
fn the_proxy_for_https_beats_the_one_for_all() {
    let lab = Lab::with_issues(1);
    let other = Proxy::to(&lab.tls.host);
    let mut sync = lab.sync();
    sync.env("ALL_PROXY", &other.host).arg(lab_project());
    assert_has(&summary(&sync.output().unwrap()), "fetched 1 issue");
    assert_eq!(lab.proxy.asked.lock().unwrap()[0], LAB_HOST);
    assert!(other.asked.lock().unwrap().is_empty());
}

#[test]
fn a_socks_proxy_is_used() {
    let lab = Lab::with_issues(1);
    let mut sync = lab.sync();
    sync.env("HTTPS_PROXY", format!("socks5h://{}", lab.proxy.host))
        .arg(lab_project());
    assert_has(&summary(&sync.output().unwrap()), "fetched 1 issue");
    assert_eq!(lab.proxy.asked.lock().unwrap()[0], LAB_HOST);
}

#[test]
fn an_ssh_alias_stands_for_its_host() {
    let lab = Lab::with_issues(1);
    let home = lab.sandbox.workspace().join("me");
    lab.sandbox.write(
        home.join(".ssh/config"),
        "Host * !work\n  User git\nHost other\n  HostName other.example\nHost *\n  Include more/*\n",
    );
    lab.sandbox.write(
        home.join(".ssh/more/lab"),
        format!(
            "Host Work lab-? # both\n\tHostName={LAB_HOST}\nHost {LAB_HOST}\n  HostName tunnel\n"
        ),
    );
    for alias in ["work", "lab-2", &format!("{LAB_HOST}-mine"), LAB_HOST] {
        let remote = format!("[remote \"origin\"]\n\turl = git@{alias}:lab/solver.git\n");
        lab.sandbox.write(".git/config", remote);
        assert_has(
            &summary(&lab.sync().env("HOME", &home).output().unwrap()),
            &format!("{LAB_HOST}/lab/solver: fetched"),
        );
    }
}

#[test]
fn an_ssh_remote_finds_a_gitlab_under_a_path() {
    for (root, variable) in [("/gitlab", ""), ("/tools/code", "/tools/code/")] {
        let lab = Lab::with_issues(1);
        lab.mock.state().root = root;
        let mut sync = lab.sync();
        sync.env("GITLAB_HOST", format!("https://{LAB_HOST}{variable}"))
            .arg(format!("git@{LAB_HOST}:lab/solver.git"));
        assert_has(
            &summary(&sync.output().unwrap()),
            &format!("{LAB_HOST}{root}/lab/solver: fetched 1 issue"),
        );
    }
}
