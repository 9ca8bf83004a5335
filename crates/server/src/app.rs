//! What all handlers and the worker share.

use std::sync::{Arc, Mutex};

use axum::extract::State;

use crate::catalogue::Catalogue;
use crate::form::Form;
use crate::gallery::Gallery;
use crate::jobs::Queue;

pub(crate) struct App {
    pub catalogue: Catalogue,
    pub gallery: Gallery,
    pub queue: Arc<Queue>,
    /// What the engine computes on, for people.
    pub device: String,
    /// The settings that AUTOMATIC1111's `options` have chosen, for the requests of that API.
    pub web_ui_options: Mutex<Form>,
}

pub(crate) type Shared = State<Arc<App>>;
