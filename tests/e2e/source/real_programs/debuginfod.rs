//! Against elfutils' own server, on loopback.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use super::super::assert_noted;
use super::{NULL, Project, frame_in};
use crate::network::Tls;

struct Server {
    process: Child,
    url: String,
}

impl Server {
    /// Serves the binaries in `../packages`, and returns when it has indexed both.
    fn start(project: &Project) -> Self {
        // Built first, since another test can take the port while it is free.
        let loopback = project.library("loopback");
        let address = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap();
        let process = Command::new("debuginfod")
            .args([
                "-d",
                ":memory:",
                "-p",
                &address.port().to_string(),
                "-F",
                "../packages",
            ])
            .current_dir(project.sandbox.workspace())
            .env("LD_PRELOAD", loopback)
            .env("XDG_CACHE_HOME", project.sandbox.home())
            .env_remove("DEBUGINFOD_URLS")
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let url = format!("http://{address}");
        let server = Self { process, url };
        for _ in 0..600 {
            if server
                .metrics()
                .contains("scanned_files_total{source=\"file\"} 2")
                && server.metrics().contains("thread_busy{role=\"scan\"} 0")
            {
                return server;
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        panic!("debuginfod did not start: {}", server.metrics());
    }

    fn metrics(&self) -> String {
        let response = ureq::get(format!("{}/metrics", self.url)).call();
        let metrics = response.and_then(|response| response.into_body().read_to_string());
        metrics.unwrap_or_default()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

fn crashed_with_packages() -> Project {
    let project = Project::with_solver("gcc", "-O2 -Wl,--build-id");
    project.sh("cp -r build ../packages; strip build/solver build/libgrid.so");
    project.crash("build/solver null");
    project
}

fn setting(url: &str) -> String {
    format!("debuginfod-servers = [\"{url}\"]\n")
}

fn turn_on(project: &Project, url: &str) {
    let path = project.sandbox.home().join("settings.toml");
    project.sandbox.write(path, setting(url));
}

#[test]
fn a_server_is_asked_only_where_the_user_turned_it_on_and_only_once() {
    let project = crashed_with_packages();
    let server = Server::start(&project);

    project
        .sandbox
        .write(".ranklens.toml", setting(&server.url));
    let mut triage = project.sandbox.command();
    triage
        .args(["triage", "job.log"])
        .env("DEBUGINFOD_URLS", &server.url);
    assert!(!triage.output().unwrap().stdout.is_empty());
    assert!(!server.metrics().contains("type=\"debuginfo\""));
    project.sandbox.write(".ranklens.toml", "");

    turn_on(&project, &server.url);
    project.check(NULL);
    assert!(server.metrics().contains("type=\"debuginfo\""));
    drop(server);
    project.check(NULL);
}

#[test]
fn a_server_with_a_certificate_of_the_site_is_trusted_as_a_tracker_is() {
    let project = crashed_with_packages();
    let server = Server::start(&project);
    let tls = Tls::before(server.url.trim_start_matches("http://"), &project.sandbox);
    turn_on(&project, &format!("https://{}", tls.host));
    assert_noted(
        frame_in(&project.report(&[]), "libgrid.so"),
        "SSL_CERT_FILE",
    );

    let mut triage = project.sandbox.command();
    triage
        .args(["triage", "job.log"])
        .env("SSL_CERT_FILE", &tls.authority);
    assert!(triage.output().unwrap().status.success());
    project.check(NULL);
}

/// On one machine the real server has only the source that we have too, so a stand-in serves it.
#[test]
fn source_that_is_not_here_comes_from_the_server_too() {
    let project = crashed_with_packages();
    project.sh("mv src ../packages");
    let packages = project.sandbox.workspace().with_file_name("packages");
    let server = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
    turn_on(&project, &format!("http://{}", server.server_addr()));
    let serving = Arc::clone(&server);
    std::thread::spawn(move || {
        for request in serving.incoming_requests() {
            let file = match request.url().rsplit_once("/workspace/") {
                Some((_, source)) => source,
                None => "libgrid.so",
            };
            let file = std::fs::File::open(packages.join(file)).unwrap();
            request
                .respond(tiny_http::Response::from_file(file))
                .unwrap();
        }
    });
    let report = project.check("store write_null fill_null");
    let summary = project.sandbox.stdout(&["triage", "job.log"]);
    server.unblock();
    assert!(summary.contains("*cell = 1;"), "{summary}");
    assert_noted(
        frame_in(&report, "solver"),
        "not the debug file of this build",
    );
}

#[test]
fn a_server_that_is_down_is_named() {
    let project = crashed_with_packages();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().for_each(drop));
    turn_on(&project, &url);
    let report = project.report(&[]);
    assert_noted(
        frame_in(&report, "libgrid.so"),
        &format!("{url} could not be used"),
    );
}
