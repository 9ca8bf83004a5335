//! The types of the Python package's keywords, from the library's table of settings.

use super::file::File;
use crate::error::Problem;
use crate::{process, python};

pub(super) fn generate() -> Result<Vec<File>, Problem> {
    python::build("--lib")?;
    let text = process::capture(python::interpreter()?.arg("write_settings.py"))?;
    Ok(vec![("python/inkwash/settings.py".into(), text)])
}
