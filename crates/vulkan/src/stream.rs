//! Uploads streamed weights on a thread of their own, one batch ahead of the computation.

use std::sync::mpsc;
use std::thread;

use inkwash_ops::{Error, Result};

/// Calls `compute` with a function that waits until the next batch has been uploaded.
///
/// That call also starts the upload after it, which overwrites the batch before. So all work on
/// that one must have been submitted by then.
pub(crate) fn ahead<B: Sync, T>(
    batches: &[B],
    upload: impl Fn(&B) -> Result<()> + Send,
    compute: impl FnOnce(&dyn Fn() -> Result<()>) -> Result<T>,
) -> Result<T> {
    thread::scope(|scope| {
        // With no buffer, each send waits for its receiver. Dropping that ends the uploads.
        let (sender, receiver) = mpsc::sync_channel(0);
        if !batches.is_empty() {
            let uploads = move || batches.iter().try_for_each(|batch| sender.send(upload(batch)));
            thread::Builder::new()
                .spawn_scoped(scope, uploads)
                .map_err(|cause| Error::Device(format!("cannot start a thread: {cause}")))?;
        }
        let ended = |_| Error::Device("the weights stopped streaming".into());
        compute(&|| receiver.recv().map_err(ended)?)
    })
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;

    #[test]
    fn uploads_run_exactly_one_batch_ahead() {
        let (asked, (sender, started)) = (AtomicUsize::new(0), mpsc::channel());
        let upload = |&batch: &usize| {
            sender.send((batch, asked.load(SeqCst))).unwrap();
            Ok(())
        };
        let computed = ahead(&[0, 1, 2, 3], upload, |next| {
            (0..4).try_for_each(|batch| {
                assert_eq!(started.recv(), Ok((batch, batch)));
                asked.fetch_add(1, SeqCst);
                next()
            })
        });
        assert_eq!(computed, Ok(()));
    }

    #[test]
    fn a_failed_upload_ends_the_run_and_the_uploads() {
        let uploads = AtomicUsize::new(0);
        let upload = |_: &()| match uploads.fetch_add(1, SeqCst) {
            1 => Err(Error::DeviceLost),
            _ => Ok(()),
        };
        let computed = ahead(&[(); 9], upload, |next| (0..9).try_for_each(|_| next()));
        assert_eq!((computed, uploads.into_inner()), (Err(Error::DeviceLost), 3));
    }
}
