//! Ctrl-C, and other signals that would end the process in the middle of a file.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// Remembers that the user asked to stop.
#[derive(Clone)]
pub(crate) struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// The first signal asks the work to stop, and a second one ends the process at once.
    pub(crate) fn listen() -> Self {
        static LISTENING: OnceLock<Interrupt> = OnceLock::new();
        let start = || {
            let asked = Arc::new(AtomicBool::new(false));
            // If this fails a signal ends the process as usual, and files are still whole.
            _ = watch(&asked);
            Self(asked)
        };
        LISTENING.get_or_init(start).clone()
    }

    pub(crate) fn flow(&self) -> ControlFlow<()> {
        if self.0.load(Ordering::Acquire) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }
}

#[cfg(not(unix))]
fn watch(asked: &Arc<AtomicBool>) -> std::io::Result<()> {
    [SIGINT, SIGTERM].into_iter().try_for_each(|signal| {
        flag::register_conditional_shutdown(signal, 1, asked.clone())?;
        flag::register(signal, asked.clone()).map(drop)
    })
}

/// The signal that came from the terminal, and not from a program.
#[cfg(unix)]
static FROM_THE_TERMINAL: OnceLock<i32> = OnceLock::new();

#[cfg(unix)]
fn watch(asked: &Arc<AtomicBool>) -> std::io::Result<()> {
    use signal_hook::consts::SIGHUP;
    use signal_hook::iterator::SignalsInfo;
    use signal_hook::iterator::exfiltrator::WithOrigin;

    let mut signals = SignalsInfo::<WithOrigin>::new([0; 0])?;
    let (handle, asked) = (signals.handle(), asked.clone());
    std::thread::Builder::new().spawn(move || {
        for origin in &mut signals {
            if origin.process.is_none() {
                _ = FROM_THE_TERMINAL.set(origin.signal);
            }
            // When a terminal closes, both the system and the shell may send SIGHUP.
            if asked.swap(true, Ordering::Release) && origin.signal != SIGHUP {
                end_as_the_terminal_asked();
                signal_hook::low_level::exit(1);
            }
        }
    })?;
    let hangup = (!ignores_hangup()).then_some(SIGHUP);
    [SIGINT, SIGTERM].into_iter().chain(hangup).try_for_each(|signal| handle.add_signal(signal))
}

/// Whether it was started as `nohup` starts it.
#[cfg(unix)]
fn ignores_hangup() -> bool {
    use std::io::IsTerminal;

    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    match status.lines().find_map(|line| line.strip_prefix("SigIgn:")) {
        // SIGHUP is the lowest bit.
        Some(mask) => u128::from_str_radix(mask.trim(), 16).is_ok_and(|mask| mask & 1 == 1),
        // Other systems do not say, but `nohup` always takes the output off the terminal.
        None => !std::io::stdout().is_terminal() && !std::io::stderr().is_terminal(),
    }
}

/// After Ctrl-C, dies of that signal. A shell takes an exit status to mean that the command has
/// dealt with it, and goes on with its loop.
pub(crate) fn end_as_the_terminal_asked() {
    #[cfg(unix)]
    if let Some(&signal) = FROM_THE_TERMINAL.get() {
        _ = signal_hook::low_level::emulate_default_handler(signal);
    }
}

/// With a handler, a write past `ulimit -f` fails as one to a full disk does.
pub(crate) fn survive_a_limit_on_file_size() {
    #[cfg(unix)]
    let _ = flag::register(signal_hook::consts::SIGXFSZ, Arc::default());
}
