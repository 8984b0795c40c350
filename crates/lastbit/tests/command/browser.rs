//! Headless Chromium, driven through its DevTools protocol over a pipe.

use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --disable-dev-shm-usage --remote-debugging-pipe --window-size=1020,900";

pub struct Browser {
    child: Child,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    calls: u64,
    events: Vec<Value>,
    _profile: tempfile::TempDir,
}

impl Browser {
    /// None if `$CHROMIUM`, or else `chromium`, is not installed.
    pub fn start() -> Option<Browser> {
        let program = std::env::var("CHROMIUM").unwrap_or("chromium".into());
        Command::new(&program).arg("--version").output().ok()?;
        let (profile, mut command) = (tempfile::tempdir().unwrap(), Command::new("sh"));
        command
            .args(["-c", r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#, &program])
            .args(FLAGS.split_whitespace());
        // SAFETY: it takes nothing, and cannot fail. Chromium's sandbox refuses to run as root.
        command.args((unsafe { libc::geteuid() } == 0).then_some("--no-sandbox"));
        command.arg(format!("--user-data-dir={}", profile.path().display()));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(child.stdout.take().unwrap());
        let mut browser = Browser { child, replies, session: None, calls: 0, events: Vec::new(), _profile: profile };
        let tab = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attached = browser.call("Target.attachToTarget", json!({"targetId": tab["targetId"], "flatten": true}));
        browser.session = Some(attached["sessionId"].clone());
        ["Page", "Network", "Log", "Runtime"]
            .iter()
            .for_each(|domain| _ = browser.call(&format!("{domain}.enable"), json!({})));
        browser.call("Page.setLifecycleEventsEnabled", json!({"enabled": true}));
        Some(browser)
    }

    fn next(&mut self) -> Value {
        let mut message = Vec::new();
        assert!(self.replies.read_until(0, &mut message).unwrap() > 0, "Chromium has quit");
        let message: Value = serde_json::from_slice(&message[..message.len() - 1]).unwrap();
        self.events.push(message.clone());
        message
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut request = json!({"id": self.calls, "method": method, "params": params});
        self.session.iter().for_each(|session| request["sessionId"] = session.clone());
        self.child.stdin.as_ref().unwrap().write_all(format!("{request}\0").as_bytes()).unwrap();
        loop {
            let reply = self.next();
            if reply["id"] == self.calls {
                assert!(reply["error"].is_null(), "{method}: {reply}");
                return reply["result"].clone();
            }
        }
    }

    pub fn evaluate(&mut self, script: &str) -> Value {
        let reply = self.call("Runtime.evaluate", json!({"expression": script, "returnByValue": true}));
        assert!(reply["exceptionDetails"].is_null(), "{reply}");
        reply["result"]["value"].clone()
    }

    /// Shows a file in `light` or `dark`. Gives whatever it logged, threw or asked for.
    pub fn open(&mut self, path: &Path, scheme: &str) -> Vec<String> {
        let url = format!("file://{}", path.display());
        self.call(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
        self.events.clear();
        // The page before it, even the blank one, may report its own load this late.
        let loader = self.call("Page.navigate", json!({"url": url}))["loaderId"].take();
        while !self
            .events
            .iter()
            .any(|event| event["params"]["loaderId"] == loader && event["params"]["name"] == "load")
        {
            self.next();
        }
        self.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)");
        let is_fault = |event: &&Value| match event["method"].as_str().unwrap_or_default() {
            "Network.requestWillBeSent" => {
                ![url.as_str(), "data:,"].iter().any(|allowed| event["params"]["request"]["url"] == *allowed)
            }
            method => ["Log.entryAdded", "Runtime.exceptionThrown", "Runtime.consoleAPICalled"].contains(&method),
        };
        self.events.iter().filter(is_fault).map(Value::to_string).collect()
    }
}

impl Drop for Browser {
    /// It leaves when its pipe closes.
    fn drop(&mut self) {
        self.child.stdin.take();
        let _ = self.child.wait();
    }
}
