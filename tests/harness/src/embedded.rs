//! `outhook dev` as a child process that a test can stop, kill, freeze and restart.

use std::fs::{self, File};
use std::ops::Deref;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::{Settings, Stack, unique};

const READY: &str = "Outhook is listening on http://";
const RECEIVER_DESCRIPTORS: u64 = 16_384;
const PATIENCE: Duration = Duration::from_secs(60);

/// How to run `outhook dev`.
#[derive(Clone, Default)]
pub struct Launch {
    pub settings: Settings,
    pub arguments: Vec<&'static str>,
    /// Variables that are no settings of Outhook's, such as `AWS_ENDPOINT_URL`.
    pub variables: Vec<(&'static str, String)>,
    /// A limit on open files, as `ulimit -n` sets it.
    pub descriptors: Option<u32>,
}

/// Dereferences to its [`Stack`]. The process ends when this is dropped, or else with the test process.
pub struct Embedded {
    stack: Stack,
    launch: Launch,
    process: Process,
    home: TempDir,
}

impl Launch {
    pub fn start(self) -> Embedded {
        self.try_start().unwrap_or_else(|message| panic!("outhook dev did not start: {message}"))
    }

    /// The error is what the command said before it ended with a failure.
    pub fn try_start(self) -> Result<Embedded, String> {
        let home = TempDir::with_prefix("outhook-test-").expect("a temporary directory is made");
        let (process, stack) = self.run(home.path(), &unique("admin-key-for-tests"))?;
        Ok(Embedded { stack, launch: self, process, home })
    }

    fn run(&self, home: &Path, admin_key: &str) -> Result<(Process, Stack), String> {
        // This process's receivers must be able to take all the requests that `outhook dev` makes at once.
        rlimit::increase_nofile_limit(RECEIVER_DESCRIPTORS).map_err(|error| error.to_string())?;
        let mut process = Process::spawn(self.command(home).env("OUTHOOK_ADMIN_KEY", admin_key), home);
        let address = blocking_until("outhook dev to listen", || {
            if let Some(status) = process.status() {
                assert!(!status.success(), "outhook dev ended at once without a failure");
                return Some(Err(read(&home.join("stderr"))));
            }
            let output = read(&home.join("stdout"));
            let (line, _) = output.split_once(READY)?.1.split_once('\n')?;
            Some(Ok(line.trim().to_owned()))
        })?;
        let stack = Stack {
            ingest_url: format!("http://{address}"),
            admin_url: format!("http://{address}"),
            admin_key: admin_key.to_owned(),
            connect: address.parse().expect("the ready line ends in an address"),
            logs_command: vec!["cat".to_owned(), home.join("stderr").display().to_string()],
        };
        Ok((process, stack))
    }

    fn command(&self, home: &Path) -> Command {
        let limit = self.descriptors.map(|limit| format!("ulimit -n {limit} && ")).unwrap_or_default();
        let logs = File::options().create(true).append(true).open(home.join("stderr"));
        let mut command = Command::new("sh");
        command.args(["-c", &format!(r#"{limit}exec "$@""#), "sh"]).arg(binary());
        command.args(["dev", "--listen", "127.0.0.1:0", "--data"]).arg(home.join("data")).args(&self.arguments);
        command.env_clear().envs(self.settings.variables()).env("AWS_EC2_METADATA_DISABLED", "true");
        // Without a region from the developer's own files, no call can reach AWS.
        command.env("AWS_CONFIG_FILE", "/dev/null").env("AWS_SHARED_CREDENTIALS_FILE", "/dev/null");
        command.env("AWS_ACCESS_KEY_ID", "test").env("AWS_SECRET_ACCESS_KEY", "test").envs(self.variables.clone());
        command.stdin(Stdio::null()).stderr(logs.expect("the log file opens"));
        command.stdout(File::create(home.join("stdout")).expect("the output file opens"));
        command
    }
}

impl Embedded {
    pub fn start(settings: &Settings) -> Self {
        Launch { settings: settings.clone(), ..Launch::default() }.start()
    }

    /// Sends a signal by its name, such as `STOP`.
    pub fn signal(&self, name: &str) {
        let kill = Command::new("sh").args(["-c", r#"kill -s "$1" "$2""#, "sh", name, &self.id().to_string()]).status();
        assert!(kill.is_ok_and(|status| status.success()), "SIG{name} was not sent");
    }

    /// Sends a signal and waits for the process to end.
    pub fn stop(&mut self, signal: &str) -> ExitStatus {
        self.signal(signal);
        blocking_until("outhook dev to end", || self.process.status())
    }

    /// Starts a stopped process again on the same data. The port changes, so take new handles.
    pub fn restart(&mut self) {
        assert!(self.process.status().is_some(), "stop the process before restarting it");
        let restarted = self.launch.run(self.home.path(), &self.stack.admin_key);
        (self.process, self.stack) = restarted.unwrap_or_else(|message| panic!("no restart: {message}"));
    }

    pub fn id(&self) -> u32 {
        self.process.child.id()
    }

    pub fn stdout(&self) -> String {
        read(&self.home.path().join("stdout"))
    }

    pub fn data_directory(&self) -> PathBuf {
        self.home.path().join("data")
    }
}

impl Deref for Embedded {
    type Target = Stack;

    fn deref(&self) -> &Stack {
        &self.stack
    }
}

/// A child, and a shell that cleans up after it when its input closes: a test process that exits or is killed runs no
/// destructor for its shared stacks, but its pipes do close.
struct Process {
    child: Child,
    sweeper: Child,
}

impl Process {
    fn spawn(command: &mut Command, home: &Path) -> Self {
        let child = command.spawn().expect("outhook dev spawns");
        let mut sweeper = Command::new("sh");
        sweeper.args(["-c", r#"read -r _; kill -s KILL "$1"; rm -rf "$2""#, "sh", &child.id().to_string()]).arg(home);
        sweeper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        Self { child, sweeper: sweeper.spawn().expect("a shell spawns") }
    }

    fn status(&mut self) -> Option<ExitStatus> {
        let status = self.child.try_wait().expect("the child can be waited for")?;
        // The child's id is free for another process now.
        self.sweeper.kill().ok();
        Some(status)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        for process in [&mut self.sweeper, &mut self.child] {
            process.kill().and_then(|()| process.wait()).ok();
        }
    }
}

/// The `outhook` command: `OUTHOOK_BIN`, or the one that Cargo built with this executable.
pub fn binary() -> PathBuf {
    let path = std::env::var_os("OUTHOOK_BIN").map(PathBuf::from).unwrap_or_else(|| {
        let executable = std::env::current_exe().expect("the executable has a path");
        // A test's executable lies several folders below the programs.
        let mut candidates = executable.ancestors().map(|folder| folder.join("outhook"));
        candidates.find(|path| path.is_file()).unwrap_or_else(|| "outhook".into())
    });
    assert!(path.is_file(), "{} is missing: run `cargo build --workspace`, or set OUTHOOK_BIN", path.display());
    path
}

/// The most memory that a process has held, in bytes. Linux only.
pub fn peak_memory(pid: u32) -> u64 {
    let status = read(Path::new(&format!("/proc/{pid}/status")));
    let figure = status.split_once("VmHWM:").and_then(|(_, rest)| rest.split_whitespace().next());
    figure.and_then(|kibibytes| kibibytes.parse::<u64>().ok()).expect("the status names a peak") * 1024
}

fn blocking_until<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(started.elapsed() < PATIENCE, "waited {PATIENCE:?} in vain for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn read(path: &Path) -> String {
    let bytes = fs::read(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    String::from_utf8_lossy(&bytes).into_owned()
}
