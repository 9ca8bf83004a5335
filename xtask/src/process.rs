//! Runs other programs.

use std::env;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader};
use std::process::{Command, ExitStatus, Stdio};

use crate::output;

/// Variables to set for a program.
pub(crate) type Environment = Vec<(&'static str, OsString)>;

pub(crate) fn is_on_path(program: &str) -> bool {
    let file = format!("{program}{}", env::consts::EXE_SUFFIX);
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).any(|folder| folder.join(&file).is_file())
}

/// Whether a command succeeds, with nothing shown.
pub(crate) fn succeeds(command: &mut Command) -> bool {
    command.output().is_ok_and(|output| output.status.success())
}

/// Runs a command, and returns its standard output without showing it.
pub(crate) fn capture(command: &mut Command) -> Result<Vec<u8>, String> {
    command.stderr(if output::is_held() { Stdio::piped() } else { Stdio::inherit() });
    let done = command.output().map_err(|cause| not_run(command, &cause))?;
    String::from_utf8_lossy(&done.stderr).lines().for_each(output::say);
    succeeded(done.status).map(|()| done.stdout)
}

/// Runs a command, showing its output as it comes, and returns those lines.
pub(crate) fn show(command: &mut Command) -> Result<Vec<String>, String> {
    let (lines, status) = relay(command).map_err(|cause| not_run(command, &cause))?;
    succeeded(status).map(|()| lines)
}

fn relay(command: &mut Command) -> io::Result<(Vec<String>, ExitStatus)> {
    let (reader, writer) = io::pipe()?;
    if output::is_held() {
        command.stderr(writer.try_clone()?);
    }
    let mut child = command.stdin(Stdio::null()).stdout(writer).spawn()?;
    // The pipe ends only when our own copies of its writer are closed too.
    command.stdout(Stdio::inherit()).stderr(Stdio::inherit());
    let lines = BufReader::new(reader).split(b'\n').map_while(Result::ok);
    let lines = lines.map(|line| String::from_utf8_lossy(&line).trim_end().to_owned());
    Ok((lines.inspect(|line| output::say(line)).collect(), child.wait()?))
}

fn not_run(command: &Command, cause: &io::Error) -> String {
    format!("{} could not be run: {cause}", command.get_program().display())
}

fn succeeded(status: ExitStatus) -> Result<(), String> {
    if status.success() {
        Ok(())
    } else {
        Err(format!("the command ended with {status}; see above"))
    }
}
