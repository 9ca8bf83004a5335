use std::path::PathBuf;
use std::sync::OnceLock;

use super::cache::Cache;
use super::client::Client;
use super::download::Transfer;
use super::listing::Listing;
use super::names::HubName;
use super::settings::Hub;
use crate::{Error, HubError, Result};

/// A hub model at one commit, so that its parts always belong together.
pub(crate) struct Repository {
    hub: Hub,
    id: String,
    commit: String,
    cache: Cache,
    /// Both are made on first need: a cached model never touches the network.
    client: OnceLock<Result<Client, HubError>>,
    listing: OnceLock<Result<Listing, HubError>>,
}

impl Repository {
    /// Takes the commit that is in the cache, or else the hub's newest of that revision.
    pub(crate) fn open(hub: Hub, name: &HubName<'_>) -> Result<Self> {
        let HubName { whole, id, revision, .. } = *name;
        let failed = |cause| Error::NoSuchModel { name: whole.to_owned(), cause };
        let cache = Cache::new(hub.cache.as_ref().ok_or_else(|| failed(HubError::NoCache))?, id);
        let (commit, listing) = if let Some(commit) = cache.commit(revision) {
            let listing = cache.listing(&commit);
            (commit, listing)
        } else {
            let listing = Client::new(&hub).and_then(|client| client.listing(id, revision));
            let listing = listing.map_err(failed)?;
            cache.set_listing(&listing)?;
            cache.set_commit(revision, listing.commit())?;
            (listing.commit().to_owned(), Some(listing))
        };
        let listing = listing.map_or_else(OnceLock::new, |listing| Ok(listing).into());
        Ok(Self { hub, id: id.to_owned(), commit, cache, client: OnceLock::new(), listing })
    }

    pub(crate) fn id(&self) -> &str {
        &self.id
    }

    pub(crate) fn snapshot(&self) -> PathBuf {
        self.cache.snapshot(&self.commit)
    }

    pub(crate) fn known_listing(&self) -> Option<&Listing> {
        self.listing.get()?.as_ref().ok()
    }

    /// The commit's files, from the hub if need be. An error names `wanted`.
    pub(crate) fn listing(&self, wanted: &str) -> Result<&Listing> {
        let listing = self.listing.get_or_init(|| {
            let listing = self.client()?.listing(&self.id, &self.commit)?;
            // A read-only cache that holds all we need must still work.
            drop(self.cache.set_listing(&listing));
            Ok(listing)
        });
        listing.as_ref().map_err(|cause| self.failed(wanted, cause.clone()))
    }

    /// Brings `file` into the snapshot.
    pub(crate) fn download(&self, file: &str) -> Result<()> {
        let failed = |cause| self.failed(file, cause);
        let client = self.client().map_err(failed)?;
        let url = client.file_url(&self.id, &self.commit, file);
        let blob = client.describe(&url).map_err(failed)?;
        let progress = &*self.hub.progress;
        let transfer = Transfer { client, url: &url, blob: &blob, file, progress, failed: &failed };

        let _lock = transfer.lock(&self.cache.lock(&blob.digest))?;
        // Another process may have finished while we waited.
        let path = self.cache.blob(&blob.digest);
        let is_whole = path.metadata().is_ok_and(|file| file.len() == blob.size);
        if !is_whole && !self.snapshot().join(file).is_file() {
            transfer.run(&path)?;
        }
        self.cache.link(&blob.digest, &self.commit, file)
    }

    fn client(&self) -> Result<&Client, HubError> {
        self.client.get_or_init(|| Client::new(&self.hub)).as_ref().map_err(HubError::clone)
    }

    fn failed(&self, file: &str, cause: HubError) -> Error {
        Error::Download { model: self.id.clone(), file: file.to_owned(), cause }
    }
}

impl std::fmt::Debug for Repository {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}@{}", self.id, self.commit)
    }
}
